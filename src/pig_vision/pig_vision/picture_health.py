"""Telling a black, frozen or smeared picture from a pen of sleeping pigs."""

from typing import Literal

import cv2
import numpy as np

PictureState = Literal["ok", "black", "frozen"]


class _Stillness:
    """Whether all but `changing_share` of the pixels have stayed exactly the same for so long."""

    def __init__(self, changing_share: float, after_s: float) -> None:
        self._changing_share, self._after_s = changing_share, after_s
        self._previous = np.zeros(0, np.uint8)
        self._changed_s = 0.0

    def holds(self, grey: np.ndarray, time_s: float) -> bool:
        if (
            grey.shape != self._previous.shape
            or time_s < self._changed_s
            or np.count_nonzero(grey != self._previous) > self._changing_share * grey.size
        ):
            self._previous, self._changed_s = grey, time_s
        return time_s - self._changed_s >= self._after_s


class PictureHealth:
    def __init__(self) -> None:
        # A video codec repeats a still picture until its next key frame. Under a ticking clock
        # the camera at least lives, and may only be saving bandwidth, so that gets longer.
        self._stillness = (_Stillness(0, 20), _Stillness(0.03, 600))

    def check(self, image: np.ndarray, time_s: float) -> tuple[PictureState, float]:
        """The picture's state, and its sharpness: fine detail against overall contrast."""
        step = max(1, image.shape[1] // 320)
        grey = np.ascontiguousarray(image[::step, ::step, 1])
        frozen = True in [stillness.holds(grey, time_s) for stillness in self._stillness]
        # Percentiles, so that a clock printed on a dead picture does not count as a view.
        dark, bright = np.percentile(grey[::4, ::4], [3, 97])
        if bright - dark < 8:
            return "black", 0.0
        detail = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item()
        return "frozen" if frozen else "ok", float(detail / (bright - dark))
