"""Pictures from a camera, a stream, a file or the simulator, thinned and scaled down."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pig_core.config.schema import Camera
from pig_core.config.sources import SourceKind
from pig_core.errors import InputError
from pig_core.media.images import shrink_to
from pig_core.media.reconnecting import Pace
from pig_core.media.timing import LagMeter
from pig_core.media.video import pending_frames
from pig_vision.gstreamer import pipeline_images
from pig_vision.jetson import has_jetson_decoder, jetson_pipeline
from pig_vision.key_frames import KeyFrameRepeater
from pig_vision.rate_limiter import RateLimiter
from pig_vision.simulated_pen import SimulatedPen

_log = logging.getLogger(__name__)
_MAX_LAG_S = 3.0
_GOLDEN_RATIO = 0.618  # its multiples spread evenly, however many there are


class _Frame(NamedTuple):
    time_s: float  # in its source
    picture: Callable[[], np.ndarray | None]  # decodes and converts it; None if it is damaged
    is_key: bool = False


_Frames = Iterator[_Frame]


def attached_cameras() -> list[Path]:
    """By the names that survive a reboot, where there are such."""
    return sorted(Path("/dev/v4l/by-id").glob("*")) or sorted(Path("/dev").glob("video*"))


def _decoded(camera: Camera) -> _Frames:
    for time_s, pending in pending_frames(camera.source, camera.pixel_aspect):
        yield _Frame(time_s, partial(pending.to_bgr, camera.longest_side), pending.is_key)


def _streamed(camera: Camera) -> _Frames:
    """By the Jetson's decoder if that is worth it and works, else by the CPU."""
    if has_jetson_decoder() and (pipeline := jetson_pipeline(camera)):
        has_worked = False
        try:
            for image in pipeline_images(pipeline):
                has_worked = True
                yield _Frame(time.monotonic(), partial(np.ascontiguousarray, image))
        except InputError as error:
            if has_worked:  # the camera is at fault, and is opened again
                raise InputError("the stream ended") from None
            _log.warning("the CPU decodes a camera, since the Jetson's decoder failed: %s", error)

    yield from _decoded(camera)


def _looped(camera: Camera, offset_s: float) -> _Frames:
    while True:
        time_s, count = 0.0, 0
        for time_s, picture, is_key in _decoded(camera):
            count += 1
            yield _Frame(offset_s + time_s, picture, is_key)
        if not count:
            raise InputError(f"{camera.source}: holds no picture")
        offset_s += time_s * count / (count - 1) if time_s > 0 else 1 / camera.fps


def _simulated(camera: Camera, seed: int) -> _Frames:
    pen = SimulatedPen(seed)
    for index in itertools.count():
        time_s = index / camera.fps
        yield _Frame(time_s, partial(shrink_to, pen.draw(time_s)[0], camera.longest_side))


def _gstreamer(camera: Camera) -> _Frames:
    for image in pipeline_images(camera.source.removeprefix("gstreamer:")):
        convert = partial(shrink_to, image, camera.longest_side, camera.pixel_aspect or 1)
        yield _Frame(time.monotonic(), convert)


def capture(
    camera: Camera, now: Callable[[], float], stopping: threading.Event, seed: int = 0
) -> Iterator[tuple[float, np.ndarray | None]]:
    """The capture time and picture of each frame that is due; None if it is late or damaged."""
    recorded = camera.kind in (SourceKind.FILE, SourceKind.SIMULATED)
    if camera.kind is SourceKind.SIMULATED:
        frames = _simulated(camera, seed)
    elif camera.kind is SourceKind.FILE:
        # Each file starts at a moment of its own, as real cameras do.
        frames = _looped(camera, seed * _GOLDEN_RATIO % 1 / max(1, camera.fps))
    elif camera.kind is SourceKind.GSTREAMER:
        frames = _gstreamer(camera)
    elif camera.kind is SourceKind.STREAM:
        frames = _streamed(camera)
    else:
        frames = _decoded(camera)
    pace, limiter, lag_meter = Pace(stopping), RateLimiter(camera.fps), LagMeter()
    repeater = KeyFrameRepeater(camera.fps)
    for time_s, picture, is_key in frames:
        if stopping.is_set():
            return
        lag_s = lag_meter.lag_s(time.monotonic(), time_s)
        if not limiter.wants(time_s, is_key):
            continue
        if recorded:
            pace.wait_until(time_s)
            lag_s = pace.behind_s(time_s)
        if lag_s > 3 * _MAX_LAG_S:
            raise InputError("the picture fell far behind, so it is being opened again")
        yield (
            now() - max(0, lag_s),
            repeater.picture(time_s, is_key, picture) if lag_s <= _MAX_LAG_S else None,
        )
