"""The sound paper's ten test conditions: clean, five levels of white noise and four barn noises."""

from collections.abc import Sequence

import numpy as np

from pig_core.labels import NOISE
from pig_train.sound.acoustics import at_level
from pig_train.sound.data import Clip
from pig_train.sound.mixing import stretch_of

_LEVEL_DB = -26
# The start of the names of the noise clips to mix in, and the SNR of the paper's Table 2.
# Laughter stands in for its radio.
_CONDITIONS: dict[str, tuple[str | None, float]] = {
    "clean": (None, np.inf),
    **{f"SNR {snr}": (None, snr) for snr in (20, 15, 10, 5, 0)},
    "weak steps": ("footsteps", 9.12),
    "radio": ("laughing", 8.80),
    "strong steps": ("footsteps", 7.47),
    "door": ("door", 4.68),
}


def with_noise(samples: np.ndarray, noise: np.ndarray, snr_db: float) -> np.ndarray:
    return at_level(at_level(samples) + at_level(noise, -snr_db), _LEVEL_DB)


def under_each_condition(clips: Sequence[Clip]) -> dict[str, list[np.ndarray]]:
    """Clips are read at 8 kHz and brought to one loudness, so neither gives a class away."""
    rng, noises = np.random.default_rng(0), [clip for clip in clips if clip.label == NOISE]
    versions = {}
    for name, (prefix, snr_db) in _CONDITIONS.items():
        sources = (
            [clip for clip in noises if clip.name.startswith(prefix)] or noises if prefix else []
        )
        versions[name] = [
            with_noise(
                clip.samples,
                stretch_of(sources[rng.integers(len(sources))], len(clip.samples), rng)
                if sources
                else rng.normal(size=len(clip.samples)),
                snr_db,
            )
            for clip in clips
        ]
    return versions
