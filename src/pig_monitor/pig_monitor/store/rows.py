"""What the store holds. None is "not measured"; a minute with no data has no row."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pig_core.labels import POSTURES, sound_kind

# `lying` is for a user's model that does not tell belly from side.
POSTURE_COLUMNS = (*POSTURES, "lying")


class SoundMinute(NamedTuple):
    """Writing one adds it to what that minute already holds."""

    minute: int
    microphone: str
    model: str
    listened_s: float
    coughs: int | None
    screams: int | None
    classes: str  # JSON: a count for each class of the model
    floor_sum: float  # decibels times seconds
    treble_sum: float


def sound_counts(counts: Mapping[str, int]) -> tuple[int | None, int | None, str]:
    """The coughs, screams and classes of a SoundMinute."""

    def total(kind: str) -> int | None:
        own = [count for label, count in counts.items() if sound_kind(label) == kind]
        return sum(own) if own else None

    return total("cough"), total("scream"), json.dumps(counts, separators=(",", ":"))


class PenMinute(NamedTuple):
    """Sums over frames. Writing one adds it to what that minute already holds."""

    minute: int
    pen: str
    model: str
    head_count: int
    frames: int
    pigs: int
    standing: int | None
    lying_belly: int | None
    lying_side: int | None
    sitting: int | None
    mounting: int | None
    lying: int | None
    movement_sum: float
    movement_frames: int
    sharpness_sum: float


class Anomaly(NamedTuple):
    time: float
    kind: str
    label: str
    sensor: str
    room: str
    pen: str
    duration_s: float
    score: float


class Alert(NamedTuple):
    id: str
    kind: str
    severity: str
    room: str
    pen: str
    sensor: str
    sentence: str
    opened: float
    closed: float | None = None
    acknowledged: bool = False
    visited: bool = False

    @property
    def place(self) -> str:
        return self.pen or self.room or "the barn"


class Change(NamedTuple):
    """Something that the farmer did. It has a row for each room, pen and sensor that it touches."""

    time: float
    kind: str
    place: str
    head_count: int = 0


@dataclass
class Batch:
    """Rows that are written together. Each field is a table."""

    sound_minutes: Sequence[SoundMinute] = ()
    pen_minutes: Sequence[PenMinute] = ()
    anomalies: Sequence[Anomaly] = ()
    alerts: Sequence[Alert] = ()
    changes: Sequence[Change] = ()
    meta: Mapping[str, str] = field(default_factory=dict)


class SoundTotals(NamedTuple):
    start: int
    model: str
    listened_s: float
    coughs_per_hour: float | None
    screams_per_hour: float | None
    floor_db: float
    treble_db: float


class PenTotals(NamedTuple):
    start: int
    model: str
    minutes: int
    frames: int
    pigs: float  # in a frame
    movement: float | None
    sharpness: float
    standing: float | None  # shares of the pigs, from here on
    lying_belly: float | None
    lying_side: float | None
    sitting: float | None
    mounting: float | None
    lying: float | None

    @property
    def not_lying(self) -> float | None:
        shares = (self.lying_belly, self.lying_side, self.lying)
        known = [share for share in shares if share is not None]
        return max(0.0, 1 - sum(known)) if known else None
