"""A camera's frames through their stages: picture health, motion, detect, track, measure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pig_core.config.schema import Barn, Zones
from pig_core.constants import PictureState
from pig_core.measures import Tally
from pig_vision import geometry
from pig_vision.activity import MotionDetector, SmallPicture, is_unchanged
from pig_vision.detections import Detections
from pig_vision.detector import Detector
from pig_vision.fixtures import FixtureFilter
from pig_vision.measures import (
    MountingDetector,
    PenView,
    Polygon,
    measure_activity,
    measure_pen,
    measure_zones,
)
from pig_vision.picture_health import Picture, PictureHealth
from pig_vision.still_pigs import StillPigFinder
from pig_vision.tracker import Tracker

_NO_ZONES = Zones()
REUSE_FOR_S = 5.0


class Frame(NamedTuple):
    """A frame that has been looked at. If `found` is None, it still needs the detector."""

    image: np.ndarray
    time_s: float
    small: SmallPicture
    found: Detections | None = None


class _Detected(NamedTuple):
    time_s: float
    size: tuple[int, ...]
    picture: SmallPicture
    found: Detections


def detect_in(frames: Sequence[Frame], detector: Detector) -> list[Detections]:
    """What is found in each. Weak boxes are kept, since they can continue a track."""
    needed = [frame.image for frame in frames if frame.found is None]
    new = iter(detector.detect_many(needed, floor=detector.threshold / 2))
    return [next(new) if frame.found is None else frame.found for frame in frames]


class FrameResult(NamedTuple):
    pigs: Detections  # those that are in a pen
    pens: dict[str, PenView]
    picture: Picture


class CameraPipeline:
    """The state of one camera. Give it the frames in order.

    A pen's polygon is in fractions of the picture; a pen with none is the whole picture.
    While the picture stays unchanged, its last detections are used again for `reuse_for_s`.

        result = CameraPipeline(Detector(), {"pen1": None}).process(image, time_s=0)
    """

    def __init__(
        self,
        detector: Detector,
        pens: Mapping[str, Polygon | None],
        zones: Mapping[str, Zones] | None = None,
        reuse_for_s: float = REUSE_FOR_S,
    ) -> None:
        self.pens, self._zones, self._reuse_for_s = pens, zones or {}, reuse_for_s
        self._health = PictureHealth()
        self._motion = MotionDetector()
        self._fixtures = FixtureFilter()
        self.still_pigs = StillPigFinder()
        self.use(detector)

    @classmethod
    def of_camera(cls, detector: Detector, barn: Barn, camera: str) -> "CameraPipeline":
        pens = barn.pens_seen_by(camera).items()
        return cls(detector, {n: pen.polygon for n, pen in pens}, {n: pen.zones for n, pen in pens})

    def use(self, detector: Detector) -> None:
        """Go on with another model. Only the tracks start anew."""
        self.detector = detector
        self._tracker = Tracker(detector.threshold)
        self._mountings = MountingDetector()
        self._detected: _Detected | None = None

    def process(self, image: np.ndarray, time_s: float) -> FrameResult:
        frame = self.look_at(image, time_s)
        return self.measure(frame, detect_in([frame], self.detector)[0])

    def look_at(self, image: np.ndarray, time_s: float) -> Frame:
        """The step before the detector, for a caller that batches several cameras."""
        small, last = SmallPicture.of(image), self._detected
        # Compared with the picture that was detected in, so that a slow drift adds up.
        if (
            last
            and 0 < time_s - last.time_s < self._reuse_for_s
            and image.shape == last.size
            and is_unchanged(last.picture, small)
        ):
            return Frame(image, time_s, small, last.found)
        return Frame(image, time_s, small)

    def measure(self, frame: Frame, found: Detections) -> FrameResult:
        """The steps after the detector."""
        image, time_s, small, reused = frame
        if reused is None:
            self._detected = _Detected(time_s, image.shape, small, found)
        picture = self._health.check(image, time_s)
        # In a frozen picture every pig is still, and that says nothing about the pigs.
        live = picture.state == PictureState.OK
        if live:
            self._fixtures.learn(
                found.boxes[found.scores >= self.detector.threshold], image, time_s
            )
        found = self._fixtures.without_fixtures(found, image)
        pigs = self._tracker.update(found, time_s, image if live else None)
        centres = geometry.centres(pigs.boxes) / image.shape[1::-1]
        in_a_pen, pigs_of = np.zeros(len(pigs), bool), {}
        for name, polygon in self.pens.items():
            # Where polygons overlap, the first pen takes the pig.
            here = ~in_a_pen if polygon is None else ~in_a_pen & geometry.inside(centres, polygon)
            in_a_pen |= here
            pigs_of[name] = pigs[here]
        moved = None
        if live:
            moved = self._motion.update(small, time_s)
            self.still_pigs.update(image, {pen: one.boxes for pen, one in pigs_of.items()}, time_s)
        views = {}
        for name, own in pigs_of.items():
            measures = {
                **measure_pen(own, self._tracker.speeds(own.track_ids)),
                **measure_zones(own, self._zones.get(name, _NO_ZONES), image.shape[1::-1]),
                "activity": measure_activity(moved, self.pens[name]),
                "still_hours": Tally(self.still_pigs.longest_s(name) / 3600, 1),
                "sharpness": Tally(picture.sharpness, 1),
            }
            mountings = self._mountings.new_mountings(own, time_s)
            views[name] = PenView(own, measures, mountings, self.still_pigs.still_pigs(name))
        return FrameResult(pigs[in_a_pen], views, picture)
