"""The names of sounds and postures, and the spellings that other data sets use for them."""

import re

POSTURES = ("standing", "lying_belly", "lying_side", "sitting", "mounting")
LYING = ("lying_belly", "lying_side")
# A partial label narrows the posture down without naming it.
PARTIAL_POSTURES = {"lying": LYING, "pig": POSTURES}

NOISE = "noise"
DIAGNOSES = ("cough_mh", "cough_prrs", "cough_pmws")
SOUNDS = ("cough", "scream", "grunt", NOISE, *DIAGNOSES)

_SPELLINGS = {
    "standing": ("stand", "std", "upright", "walking"),
    "lying_belly": ("lob", "prone", "sternal", "sternal_lying", "lying_sternal", "lying_on_belly"),
    "lying_side": ("los", "lateral", "lateral_lying", "lying_lateral", "lying_on_side"),
    "sitting": ("sit",),
    "mounting": ("mot", "mount"),
    "lying": ("lie", "laying", "lying_down"),
    "pig": ("pigs", "piglet", "sow", "swine"),
}
_OUR_NAME = {other: ours for ours, others in _SPELLINGS.items() for other in (ours, *others)}


def snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def posture_label(name: str) -> str | None:
    """Our posture or partial label for a data set's class name; None if it is unknown."""
    return _OUR_NAME.get(snake_case(name))


def is_lying(label: str) -> bool:
    return label == "lying" or label in LYING


def sound_kind(label: str) -> str:
    """A diagnosed cough (cough_prrs, ...) counts as a cough."""
    return "cough" if label.startswith("cough_") else label


def sound_label(name: str) -> str:
    """Our spelling of a data set's sound class; any other class keeps its own name."""
    label = snake_case(name)
    if label in ("mh", "prrs", "pmws"):
        return f"cough_{label}"
    return next((ours for ours in SOUNDS if label in (f"{ours}s", f"{ours}ing")), label)
