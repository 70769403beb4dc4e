"""Labelled clips in a folder per class, and the calls within them."""

import csv
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_closing, find_objects, label, uniform_filter1d

from pig_audio.clips import read_samples
from pig_audio.features import HOP, SAMPLE_RATE, VAD_BANDS, WINDOW, decibels, mel_power
from pig_core.errors import InputError
from pig_core.files import find_files, read_text
from pig_core.labels import NOISE, SOUNDS, sound_label

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".aac", ".aif", ".aiff"}
)


def envelope_db(samples: np.ndarray) -> np.ndarray:
    """The level every 10 ms, with the bands weighted so that rumble does not rule it."""
    power = mel_power(np.pad(samples, WINDOW // 2), VAD_BANDS) @ np.linspace(0.15, 1, VAD_BANDS)
    return decibels(uniform_filter1d(power, 3))


@dataclass
class Clip:
    name: str
    label: str
    group: str  # clips of one recording stay on one side of the validation split
    samples: np.ndarray

    @cached_property
    def steady(self) -> bool:
        """Whether it sounds throughout, as rain, an engine or one long scream do."""
        quiet, loud = np.percentile(envelope_db(self.samples), [20, 97])
        return bool(loud - quiet < 7)

    @cached_property
    def calls(self) -> list[slice]:
        """The stretches of samples that the label is about: the clip's loud parts."""
        levels = envelope_db(self.samples)
        if not self.steady:
            peak, floor = levels.max(), np.percentile(levels, 15)
            loud = np.pad(levels > max(peak - 24, floor + 0.25 * min(peak - floor, 24)), 8)
            runs = [
                run for (run,) in find_objects(label(binary_closing(loud, np.ones(7))[8:-8])[0])
            ]
            weakest = peak - (24 if self.label == NOISE else min(10, (peak - floor) / 2))
            calls = [
                slice(max(0, run.start - 1) * HOP, (run.stop + 2) * HOP)
                for run in runs
                if levels[run].max() > weakest
                and run.stop - run.start >= (4 if self.label == NOISE else 10)
            ]
            if calls:
                return calls
        return [slice(0, len(self.samples))]


def class_folder(clip: Path, root: Path) -> Path:
    """Its own folder, unless that is a day or a recording within a class that we know."""
    folders = (root / part for part in clip.relative_to(root).parents if part.name)
    return next((one for one in folders if sound_label(one.name) in SOUNDS), clip.parent)


def read_clips(folder: Path) -> list[Clip]:
    groups = _recording_groups(folder)
    clips = []
    for path in find_files(folder, AUDIO_SUFFIXES):
        if (own := class_folder(path, folder)).parent == folder:
            samples = np.trim_zeros(read_samples(path))  # padding would give a class away
            if len(samples) < SAMPLE_RATE // 20:
                raise InputError(f"{path}: is silent, or shorter than 0.05 s")
            group = groups.get(path.resolve()) or (
                path.stem if path.parent == own else path.parent.name
            )
            clips.append(Clip(path.stem, sound_label(own.name), group, samples))
    if not clips:
        raise InputError(f"{folder}: expected a folder of clips for each class, such as cough/")
    return clips


def _recording_groups(folder: Path) -> dict[Path, str]:
    """From the `path` and `group` columns of a manifest.csv in or beside the folder."""
    for base in (folder, folder.resolve().parent):
        if (manifest := base / "manifest.csv").is_file():
            rows = csv.DictReader(read_text(manifest).strip().splitlines(), restval="")
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
            if not {"path", "group"} <= set(rows.fieldnames):
                raise InputError(
                    f"{manifest}: expected a first line with the comma-separated "
                    "columns path and group"
                )
            return {
                (base / row["path"].strip().replace("\\", "/")).resolve(): row["group"].strip()
                for row in rows
            }
    return {}


def split_validation(clips: Sequence[Clip], share: float = 0.15) -> tuple[list[Clip], list[Clip]]:
    """Hold back whole recordings.

    Where one recording is most of its class, its last clips are held back instead: the few
    others are all the variety that the class has.
    """
    classes: dict[str, dict[str, list[Clip]]] = defaultdict(lambda: defaultdict(list))
    for clip in clips:
        classes[clip.label][clip.group].append(clip)
    held: list[Clip] = []
    for groups in classes.values():
        size = sum(map(len, groups.values()))
        room = round(share * size)
        largest = max(groups.values(), key=len)
        if len(largest) > size / 2:
            held += largest[len(largest) - room :]
            continue
        for name in sorted(groups, key=lambda name: hashlib.sha256(name.encode()).digest()):
            if len(groups[name]) <= room:
                held += groups[name]
                room -= len(groups[name])
    held_ids = set(map(id, held))
    return [clip for clip in clips if id(clip) not in held_ids], held
