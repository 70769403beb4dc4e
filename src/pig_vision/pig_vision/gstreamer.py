"""Pictures from a GStreamer pipeline, through the system's OpenCV."""

from collections.abc import Iterator

import cv2
import numpy as np

from pig_core.errors import InputError


def has_gstreamer() -> bool:
    return cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER)


def can_time_out() -> bool:
    """Before 4.7, OpenCV's GStreamer backend refuses to open when it is given a timeout."""
    return (cv2.getVersionMajor(), cv2.getVersionMinor()) >= (4, 7)


def pipeline_images(pipeline: str) -> Iterator[np.ndarray]:
    if not has_gstreamer():
        raise InputError("this OpenCV has no GStreamer; use the system's python3-opencv")
    timeouts = []
    if can_time_out():
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 10_000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 5000]
    capture = cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER, timeouts)
    try:
        while (image := capture.read()[1]) is not None:
            # A pipeline may also end in GRAY8 or BGRx.
            yield cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image[..., :3]
    finally:
        capture.release()
    raise InputError("the GStreamer pipeline gives no picture; it must end in BGR and an appsink")
