"""Naming a segment: cough, scream, grunt, noise, or whatever the model was trained on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pig_audio.features import spectrogram
from pig_core.labels import NOISE, sound_kind
from pig_core.model import Model
from pig_core.providers import Provider

SHIPPED_MODEL = Path(__file__).parent / "models" / "sound.onnx"


@dataclass(frozen=True)
class Verdict:
    label: str
    score: float
    scores: dict[str, float]


def decide(scores: dict[str, float], thresholds: dict[str, float]) -> Verdict:
    """The best class whose kind reaches its threshold.

    Diagnosed coughs pool their scores, so that doubt about the disease does not hide the cough.
    """
    pooled: dict[str, float] = {}
    for label, score in scores.items():
        pooled[sound_kind(label)] = pooled.get(sound_kind(label), 0) + score
    kind = max(pooled, key=pooled.__getitem__)
    if pooled[kind] < thresholds.get(kind, 0) and NOISE in pooled:
        kind = NOISE
    label = max((name for name in scores if sound_kind(name) == kind), key=scores.__getitem__)
    return Verdict(label, min(1.0, pooled[kind]), scores)


class Classifier:
    def __init__(
        self, path: Path | None = None, provider: Provider = "cpu", threads: int = 1
    ) -> None:
        self.model = Model(path or SHIPPED_MODEL, "sound", provider, threads)
        self.classes = tuple(self.model.info.classes)

    def classify(self, samples: np.ndarray) -> Verdict:
        scores = self.model(spectrogram(samples)[None, None])[0].tolist()
        return decide(dict(zip(self.classes, scores, strict=True)), self.model.info.thresholds)
