"""Telling a black, frozen or smeared picture from a pen of sleeping pigs."""

from typing import Literal

import cv2
import numpy as np

PictureState = Literal["ok", "black", "frozen"]
_FROZEN_AFTER_S = 20.0  # a video codec repeats a still picture until its next key frame


class PictureHealth:
    def __init__(self) -> None:
        self._previous: np.ndarray | None = None
        self._changed_s = 0.0

    def check(self, image: np.ndarray, time_s: float) -> tuple[PictureState, float]:
        """The picture's state, and its sharpness: fine detail against overall contrast."""
        step = max(1, image.shape[1] // 320)
        grey = np.ascontiguousarray(image[::step, ::step, 1])
        if (
            self._previous is None
            or time_s < self._changed_s
            or not np.array_equal(grey, self._previous)
        ):
            self._previous, self._changed_s = grey, time_s
        # Percentiles, so that a clock printed on a dead picture does not count as a view.
        dark, bright = np.percentile(grey[::4, ::4], [3, 97])
        if bright - dark < 8:
            return "black", 0.0
        detail = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item()
        frozen = time_s - self._changed_s >= _FROZEN_AFTER_S
        return "frozen" if frozen else "ok", float(detail / (bright - dark))
