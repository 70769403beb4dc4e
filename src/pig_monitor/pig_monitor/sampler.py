"""A bounded, varied sample of sounds and frames for review, favouring the model's doubts."""

import random
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, tzinfo

from pig_core.library import Item, Library
from pig_monitor.clock import DAY

PER_SHELF = 8
_LUCK = 0.3  # sure answers can be wrong too, so some get in
_FADING_PER_DAY = 0.05  # or one bad week would fill the shelves for good


class Sampler:
    """A shelf for each sensor, label and quarter of the day, so night is never crowded out."""

    def __init__(self, library: Library, zone: tzinfo) -> None:
        self._library, self._zone = library, zone
        self._shelves: dict[tuple[str, str, int], list[Item]] = defaultdict(list)
        for item in (*library.items("sound"), *library.items("frame")):
            self._shelf(item).append(item)

    def offer(self, item: Item, encode: Callable[[], bytes]) -> None:
        shelf = self._shelf(item)
        shelf[:] = [one for one in shelf if self._library.media(one).exists()]  # some were reviewed
        if len(shelf) >= PER_SHELF:
            weakest = min(shelf, key=_worth)
            if _worth(item) <= _worth(weakest):
                return
            shelf.remove(weakest)
            self._library.remove(weakest)
        shelf.append(item)
        self._library.put(item, encode())

    def _shelf(self, item: Item) -> list[Item]:
        return self._shelves[
            item.sensor, item.label, datetime.fromtimestamp(item.time, self._zone).hour // 6
        ]


def _worth(item: Item) -> float:
    return item.doubt + _LUCK * random.Random(item.id).random() + _FADING_PER_DAY * item.time / DAY
