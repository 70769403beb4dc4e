"""Thinning a stream of frames to a set rate."""

import math

_MOST_SLEW = 0.02  # of a period, at each key frame


class RateLimiter:
    """Picks `fps` frames a second on average, from any faster stream."""

    def __init__(self, fps: float) -> None:
        self._period_s, self._due_s = 1 / fps, -math.inf
        self._key_frame_s = -math.inf

    def wants(self, time_s: float, is_key: bool = False) -> bool:
        if is_key:
            self._drift_towards(time_s)
        early_s = self._due_s - time_s
        # A little early is on time, or a source at just this rate would lose frames to jitter.
        if min(0.02, self._period_s / 10) < early_s <= 2 * self._period_s:
            return False
        in_step = abs(early_s) < self._period_s
        self._due_s = (self._due_s if in_step else time_s) + self._period_s
        return True

    def _drift_towards(self, key_frame_s: float) -> None:
        """Move the due times a little, to fall on key frames: those need the least decoding."""
        apart_s, self._key_frame_s = key_frame_s - self._key_frame_s, key_frame_s
        # Key frames that come faster than the picks, as in MJPEG, would drag the due time along.
        if math.isfinite(self._due_s) and apart_s >= 0.9 * self._period_s:
            offset_s = math.remainder(key_frame_s - self._due_s, self._period_s)
            self._due_s += math.copysign(min(abs(offset_s), _MOST_SLEW * self._period_s), offset_s)
