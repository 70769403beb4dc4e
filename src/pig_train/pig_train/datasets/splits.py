"""Splitting examples into a training part and a held-back part, with no leak between them.

Each `hold_back_*` function returns (training, held back). A group is a day, a recording or a
scene: its examples are too alike to lie on both sides.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

Example = TypeVar("Example")
Split = tuple[list[Example], list[Example]]
_MOST_HELD_BACK = 0.6  # of all examples


def part_of(folder: Path, name: str) -> Path:
    """A data set's train/ or test/ folder, or the whole data set if it has none."""
    parts = (path for path in folder.iterdir() if path.name.lower() == name and path.is_dir())
    return next(parts, folder)


def is_under(path: Path, folder: Path, *names: str) -> bool:
    """Whether a file of the data set in `folder` lies in a part with one of those names."""
    return any(part.lower() in names for part in path.relative_to(folder).parent.parts)


def hold_back_ends(
    examples: Sequence[Example], group_of: Callable[[Example], str], share: float
) -> Split[Example]:
    """Hold back the last `share` of each group. A random pick would leak neighbouring frames."""
    groups = _grouped(examples, group_of).values()
    in_order = [one for group in groups for one in group]
    return _split(
        in_order, (one for group in groups for one in _last(group, round(share * len(group))))
    )


def hold_back_groups(
    examples: Sequence[Example],
    group_of: Callable[[Example], str],
    label_of: Callable[[Example], str],
    share: float,
) -> Split[Example]:
    """Hold back up to `share` of each class, as whole groups in a fixed pseudo-random order.

    Where one group is most of its class, that group's last examples are held back instead,
    because the few other groups are all the variety that the class has. Where no group is small
    enough, the smallest is held back all the same.
    """
    held: list[Example] = []
    for members in _grouped(examples, label_of).values():
        groups, room = _grouped(members, group_of), round(share * len(members))
        largest = max(groups.values(), key=len)
        if len(largest) > len(members) / 2:
            held += _last(largest, room)
            continue
        if room:
            room = max(room, min(map(len, groups.values())))
        for name in sorted(groups, key=lambda name: hashlib.sha256(name.encode()).digest()):
            if len(groups[name]) <= room:
                held += groups[name]
                room -= len(groups[name])
    return _split(examples, held)


def hold_back_latest(
    examples: Sequence[Example],
    group_of: Callable[[Example], str],
    labels_of: Callable[[Example], Sequence[str]],
    share: float = 0.2,
    at_least: int = 0,
) -> Split[Example]:
    """Hold back whole groups, last name first, until each class has `share` of its labels there.

    A class gets `at_least` that many if it can. Its last group always stays in training.
    """

    def count(among: Iterable[Example]) -> Counter[str]:
        return Counter(label for one in among for label in labels_of(one))

    held: list[Example] = []
    total, taken = count(examples), Counter[str]()
    for _, group in sorted(_grouped(examples, group_of).items(), reverse=True):
        own = count(group)
        wanted = any(taken[label] < max(at_least, share * total[label]) for label in own)
        spared = all(taken[label] + own[label] < total[label] for label in own)
        if wanted and spared and len(held) + len(group) <= _MOST_HELD_BACK * len(examples):
            held += group
            taken += own
    return _split(examples, held)


def _grouped(
    examples: Iterable[Example], key: Callable[[Example], str]
) -> dict[str, list[Example]]:
    groups = defaultdict(list)
    for one in examples:
        groups[key(one)].append(one)
    return groups


def _last(examples: list[Example], count: int) -> list[Example]:
    return examples[max(0, len(examples) - count) :]


def _split(examples: Sequence[Example], chosen: Iterable[Example]) -> Split[Example]:
    held = list(chosen)
    held_ids = set(map(id, held))  # examples hold arrays, which == cannot compare
    return [one for one in examples if id(one) not in held_ids], held
