"""Whether a microphone can hear the pigs: not dead, and not drowned in noise."""

from collections import deque

from pig_monitor.clock import HOUR, MINUTE

SILENT = "digital silence"
DEAF = "only faint hum or hiss"
LOW = "a low background, and no pig's sound"
NO_SOUNDS = "no sound of any kind"
NO_PIGS = "sounds, but no pig's"
DROWNED = "only loud noise"

_SILENT_DB = -100.0  # below the noise of any 16-bit converter
# In mixtures of real recordings, a third of the coughs or more were lost beyond the limits for
# drowning and masking.
_DEAF_DB, _DROWNED_DB = 20.0, 10.0  # under and over the usual background
_LOW_DB, _LONGEST_LOW_S = 8.0, 15 * MINUTE  # fans that step down, or a dead capsule's loud hiss
_LONGEST_QUIET_S, _LONGEST_WITHOUT_PIGS_S = 3 * HOUR, 12 * HOUR
_MASKING_WINDOW_S, _MASKED_SHARE = 20.0, 0.4


class Hearing:
    """For one microphone. Its time is that of the spans given to it, so a gap ages nothing.

    `fault` is the one that it had before a restart. A deaf microphone stays so until its
    background is back or it hears a pig; a click, a restart or an empty room proves nothing.
    """

    def __init__(self, fault: str = "") -> None:
        self.fault = fault  # of the latest span
        self._heard_s = self._sound_at = self._pig_at = self._pigs_due_from = 0.0
        self._not_faint_at = self._not_low_at = 0.0  # when the background was last above each
        self._muteness = fault if fault in (NO_SOUNDS, NO_PIGS) else ""
        self._noises: deque[tuple[float, float]] = deque(maxlen=400)  # when, and for how long

    @property
    def is_drowned(self) -> bool:
        return self.fault == DROWNED

    @property
    def is_in_doubt(self) -> bool:
        """Its background has fallen, and no pig has been heard since."""
        return self._pig_at <= self._not_low_at < self._heard_s

    def sound(self, duration_s: float, is_pig: bool) -> None:
        self._sound_at = self._heard_s
        if is_pig:
            # The models are blind to gain, so a faint microphone that hears pigs is working.
            self._muteness, self._pig_at = "", self._heard_s
        else:
            self._noises.append((self._heard_s, duration_s))

    def span(
        self, duration_s: float, level_db: float, rise_db: float, expects_pigs: bool = True
    ) -> str:
        """Why the span does not count as listened to; empty if it does.

        `rise_db` is its background over the microphone's usual one.
        """
        self._heard_s += duration_s
        if rise_db > -_DEAF_DB:
            self._not_faint_at = self._heard_s
        if rise_db > -_LOW_DB:
            self._not_low_at = self._heard_s
        if not expects_pigs:
            self._sound_at = self._pigs_due_from = self._heard_s
            if self._muteness == NO_PIGS:
                self._muteness = ""
        self.fault = self._fault(level_db, rise_db, expects_pigs)
        return self.fault

    def _fault(self, level_db: float, rise_db: float, expects_pigs: bool) -> str:
        if level_db < _SILENT_DB:
            return SILENT
        # An empty room is washed and has its fans off, so no new fault is found in one.
        is_faint = self._pig_at <= self._not_faint_at < self._heard_s
        if is_faint and (expects_pigs or self.fault == DEAF):
            return DEAF
        stays_low = self.fault in (LOW, DEAF) or self._heard_s - self._not_low_at > _LONGEST_LOW_S
        if self.is_in_doubt and stays_low and (expects_pigs or self.fault == LOW):
            return LOW
        since = self._heard_s - _MASKING_WINDOW_S
        masked_s = sum(duration for time, duration in self._noises if time > since)
        if expects_pigs and (
            rise_db >= _DROWNED_DB or masked_s > _MASKED_SHARE * _MASKING_WINDOW_S
        ):
            return DROWNED
        if not self._muteness:
            if self._heard_s - self._sound_at > _LONGEST_QUIET_S:
                self._muteness = NO_SOUNDS
            elif self._heard_s - max(self._pig_at, self._pigs_due_from) > _LONGEST_WITHOUT_PIGS_S:
                self._muteness = NO_PIGS
        return self._muteness
