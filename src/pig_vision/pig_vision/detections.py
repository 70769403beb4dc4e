"""The pigs of one picture."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pig_core.labels import is_lying

UNTRACKED = -1


@dataclass(frozen=True)
class Detections:
    classes: tuple[str, ...]
    boxes: np.ndarray  # (n, 4), in the picture's own pixels
    scores: np.ndarray  # (n,), that the box is a pig
    posture_scores: np.ndarray  # (n, classes), each row summing to one
    track_ids: np.ndarray  # (n,)

    @classmethod
    def empty(cls, classes: tuple[str, ...]) -> Detections:
        return cls(
            classes,
            np.zeros((0, 4), np.float32),
            np.zeros(0, np.float32),
            np.zeros((0, len(classes)), np.float32),
            np.zeros(0, int),
        )

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, chosen: np.ndarray) -> Detections:
        return replace(
            self,
            boxes=self.boxes[chosen],
            scores=self.scores[chosen],
            posture_scores=self.posture_scores[chosen],
            track_ids=self.track_ids[chosen],
        )

    @property
    def postures(self) -> list[str]:
        """Lying or not is settled first, so doubt about the side does not stand a pig up."""
        kinds = np.array([is_lying(name) for name in self.classes])
        lies = self.posture_scores @ kinds > self.posture_scores @ ~kinds
        possible = self.posture_scores * (kinds == lies[:, None])
        return [self.classes[index] for index in possible.argmax(axis=1)]

    def scaled(self, by: np.ndarray) -> Detections:
        """`by` holds the factors in x and y."""
        return replace(self, boxes=self.boxes * np.tile(by, 2))
