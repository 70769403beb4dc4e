"""Classifying a segment: cough, scream, grunt, human, noise, or whatever the model has learnt."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pig_audio.features import spectrogram
from pig_core.config.schema import Provider
from pig_core.inference.model import Model
from pig_core.labels import HUMAN, TALK_GAP_S, SoundRole, is_sure_voice

SHIPPED_MODEL = Path(__file__).parent / "models" / "sound.onnx"
# A model's thresholds are named after the kinds of sound, but for these three. Each is optional.
BOUT_THRESHOLD = "bout"  # the cough score that is enough just after a sure cough
TALK_THRESHOLD = "talk"  # the score that an alarm needs just after a sure voice
VOICE_THRESHOLD = "voice"  # the human score from which a grunt counts as human
_BOUT_GAP_S = 1.5  # from onset to onset


@dataclass(frozen=True)
class Prediction:
    label: str
    role: SoundRole
    score: float
    scores: dict[str, float]


def decide(
    scores: dict[str, float],
    thresholds: Mapping[str, float],
    roles: Mapping[str, SoundRole],
    *,
    in_bout: bool = False,
    in_talk: bool = False,
) -> Prediction:
    """The best class of the best kind; if that kind misses its threshold, the best private one.

    Classes of one kind pool their scores, so that doubt about the disease does not hide a cough.
    """
    pooled: dict[str, float] = {}
    best: dict[str, str] = {}
    for label in sorted(scores, key=scores.__getitem__, reverse=True):
        kind = roles[label].counted_as
        pooled[kind] = pooled.get(kind, 0) + scores[label]
        best.setdefault(kind, label)
    kind = max(pooled, key=pooled.__getitem__)
    role, needed = roles[best[kind]], thresholds.get(kind, 0)
    if role.alarm and in_talk:
        needed = max(needed, thresholds.get(TALK_THRESHOLD, 0))
    may_be_voice = in_talk or pooled.get(HUMAN, 0) >= thresholds.get(VOICE_THRESHOLD, math.inf)
    if pooled[kind] < needed:
        private = (one for one in pooled if roles[best[one]].private)
        kind = max(private, key=pooled.__getitem__, default=kind)
    elif may_be_voice and HUMAN in pooled and not role.alarm and not role.private:
        kind = HUMAN  # so that talk is not counted, or offered for review, as a pig's
    may_be_cough = pooled.get("cough", 0) >= thresholds.get(BOUT_THRESHOLD, math.inf)
    if in_bout and not in_talk and may_be_cough and not roles[best[kind]].alarm:
        kind = "cough"
    return Prediction(best[kind], roles[best[kind]], min(1.0, pooled[kind]), scores)


class Classifier:
    def __init__(
        self, path: Path | None = None, provider: Provider = "cpu", threads: int = 1
    ) -> None:
        self.model = Model(path or SHIPPED_MODEL, "sound", provider, threads)
        self.classes, self.roles = tuple(self.model.info.classes), self.model.info.roles
        self.alarms = sorted({role.counted_as for role in self.roles.values() if role.alarm})

    def score(self, samples: np.ndarray) -> dict[str, float]:
        output = self.model(spectrogram(samples)[None, None])[0].tolist()
        return dict(zip(self.classes, output, strict=True))

    def classify(self, samples: np.ndarray) -> Prediction:
        """One segment by itself. For those of a stream, see BoutTracker."""
        return decide(self.score(samples), self.model.info.thresholds, self.roles)


class BoutTracker:
    """Classifies one microphone's segments in order, knowing that coughs and talk come in bouts.

    Soon after a sure cough, a doubtful one counts. It does not prolong the bout, so one mistake
    cannot start a run of them. Soon after a sure voice, an alarm needs a higher score.
    """

    def __init__(self) -> None:
        self._sure_cough_s = self._sure_voice_s = -math.inf

    def classify(self, classifier: Classifier, samples: np.ndarray, start_s: float) -> Prediction:
        thresholds = classifier.model.info.thresholds
        return self.decide(classifier.score(samples), thresholds, classifier.roles, start_s)

    def decide(
        self,
        scores: dict[str, float],
        thresholds: Mapping[str, float],
        roles: Mapping[str, SoundRole],
        start_s: float,
    ) -> Prediction:
        in_bout = 0 < start_s - self._sure_cough_s <= _BOUT_GAP_S
        in_talk = TALK_THRESHOLD in thresholds and 0 < start_s - self._sure_voice_s <= TALK_GAP_S
        prediction = decide(scores, thresholds, roles, in_bout=in_bout, in_talk=in_talk)
        kind = prediction.role.counted_as
        if kind == "cough" and prediction.score >= thresholds.get(kind, 0):
            self._sure_cough_s = start_s
        elif is_sure_voice(kind, prediction.score):
            self._sure_voice_s = start_s
        return prediction
