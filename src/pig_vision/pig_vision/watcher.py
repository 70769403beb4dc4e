"""One camera's frames, turned into tracked pigs and the figures of each of its pens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pig_vision import geometry
from pig_vision.detections import Detections
from pig_vision.detector import Detector
from pig_vision.tracker import Tracker

Polygon = Sequence[Sequence[float]]
_ONE_MOUNTING_S = 10.0  # a pig seen mounting again within this time is still at it


@dataclass(frozen=True)
class PenView:
    postures: list[int]  # a count for each of the detector's classes
    movement: float  # mean speed in body lengths a second; NaN if no pig was followed
    new_mountings: list[float]  # their scores


class Watcher:
    def __init__(self, detector: Detector, pens: Mapping[str, Polygon | None]) -> None:
        """A pen's polygon is in fractions of the picture; with none, it is the whole picture."""
        self.detector, self.pens = detector, pens
        self._tracker = Tracker(detector.threshold)
        self._mounting_at: dict[int, float] = {}

    def watch(self, image: np.ndarray, time_s: float) -> tuple[Detections, dict[str, PenView]]:
        found = self.detector.detect(image, floor=self.detector.threshold / 2)
        pigs = self._tracker.update(found, time_s)
        places = geometry.centres(pigs.boxes) / image.shape[1::-1]
        self._mounting_at = {
            pig: seen_s
            for pig, seen_s in self._mounting_at.items()
            if abs(time_s - seen_s) <= _ONE_MOUNTING_S
        }
        in_a_pen, views = np.zeros(len(pigs), bool), {}
        for name, polygon in self.pens.items():
            # Where polygons overlap, the first pen takes the pig.
            here = ~in_a_pen if polygon is None else ~in_a_pen & geometry.inside(places, polygon)
            in_a_pen |= here
            views[name] = self._view(pigs[here], time_s)
        return pigs[in_a_pen], views

    def _view(self, pigs: Detections, time_s: float) -> PenView:
        postures, speeds = pigs.postures, self._tracker.speeds(pigs.track_ids)
        new_mountings = []
        for posture, pig, scores in zip(
            postures, pigs.track_ids.tolist(), pigs.posture_scores, strict=True
        ):
            if posture == "mounting":
                if pig not in self._mounting_at:
                    new_mountings.append(min(1.0, float(scores.max())))
                self._mounting_at[pig] = time_s
        movement = float(np.nanmean(speeds)) if np.isfinite(speeds).any() else np.nan
        return PenView([postures.count(name) for name in pigs.classes], movement, new_mountings)
