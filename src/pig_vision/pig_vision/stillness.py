"""Whether the pixels in a box have changed."""

import cv2
import numpy as np

SAME_PIXELS = 0.9  # the likeness of a resting pig's thumbnails
_SIDE = 16
THUMBNAIL_VALUES = _SIDE**2


def thumbnail(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A box's green channel as 16x16 values of zero mean and unit length.

    That takes out brightness and contrast, so a change of exposure is not taken for movement.
    """
    height, width = image.shape[:2]
    x1, x2 = (min(max(int(x), 0), width - 1) for x in box[::2].tolist())
    y1, y2 = (min(max(int(y), 0), height - 1) for y in box[1::2].tolist())
    # Averaging over areas is quick only for a whole factor.
    patch = cv2.resize(image[y1 : y2 + 1, x1 : x2 + 1], (2 * _SIDE, 2 * _SIDE))
    green = cv2.resize(cv2.extractChannel(patch, 1), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    mean, spread = map(np.ndarray.item, cv2.meanStdDev(green))
    return (green.ravel().astype(np.float32) - mean) / max(_SIDE * spread, 1e-6)


def likeness(one: np.ndarray, other: np.ndarray) -> float:
    """The correlation of two thumbnails: 1 for the same picture, 0 if either is blank."""
    return float(one @ other)


class Stillness:
    """How long the pixels in a pig's box have stayed as they were."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._since: tuple[float, np.ndarray, np.ndarray] | None = None  # time, box, thumbnail

    def update(self, image: np.ndarray, box: np.ndarray, time_s: float) -> None:
        # Compare with the start of the spell, in the box as it was then, so that neither a slow
        # drift nor the box's jitter misleads.
        if self._since:
            since_s, first_box, first = self._since
            if likeness(first, thumbnail(image, first_box)) >= SAME_PIXELS:
                self.seconds = time_s - since_s
                return
        self.seconds, self._since = 0.0, (time_s, box, thumbnail(image, box))
