"""Sustained screaming: a fight, or a trapped pig."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from pig_core.config.schema import is_in_window
from pig_core.constants import AlertKind, Severity
from pig_monitor.alerts.commotion import pen_that_leapt
from pig_monitor.alerts.context import Context
from pig_monitor.alerts.verdicts import CannotTell, Fine, Verdict, Wrong
from pig_monitor.clock import minute_of_day, spoken
from pig_monitor.store.rows import Cause

_WINDOW_S = 12.0
_LEAST_SCREAMS, _LEAST_SECONDS = 5, 5.0  # either will do
_NOT_YET_CALM = 3  # screams in the window
_HANDLED_FOR_S = 120  # people who were only heard delay an alert: they may be a radio
_CALM_AFTER_S = 60  # of listening
_SEVERE_AFTER_S = 60


def is_feeding_time(time: float, windows: Sequence[str], zone: tzinfo) -> bool:
    return any(is_in_window(minute_of_day(time, zone), window) for window in windows)


class ScreamRule:
    """For one microphone. A burst ends only after a calm minute that was really listened to."""

    def __init__(self, context: Context, microphone: str) -> None:
        self._context, self._room = context, context.room_of(microphone)
        self._name = context.barn.name_of(self._room)
        self._cause = Cause(AlertKind.SCREAM_BURST, self._room, sensor=microphone)
        self._screams: deque[tuple[float, float]] = deque(maxlen=200)
        self._burst: Wrong | None = None  # since the last verdict
        self._calm_s = 0.0
        self._handled_since = self._handled_until = -math.inf  # the bursts put down to people

    def reload(self) -> None:
        self._burst = None

    def continue_from(self, other: "ScreamRule") -> None:
        self._screams, self._calm_s = other._screams, other._calm_s

    def listened(self, duration_s: float) -> None:
        self._calm_s += duration_s

    def scream(self, time: float, duration_s: float) -> None:
        context, zone = self._context, self._context.barn.zone
        alert = context.alerts.get(self._cause)
        feeding_times = context.barn.rooms[self._room].feeding_times
        # Feeding and announced work open no alert, but they do not end a fight that began before.
        if self._room in context.facts.empty_since or (
            alert is None
            and (is_feeding_time(time, feeding_times, zone) or context.is_at_work(self._room))
        ):
            return
        self._screams.append((time, duration_s))
        recent = [scream for scream in self._screams if 0 <= time - scream[0] <= _WINDOW_S]
        seconds = sum(duration for _, duration in recent)
        if len(recent) >= _NOT_YET_CALM:
            self._calm_s = 0
        if len(recent) < _LEAST_SCREAMS and seconds < _LEAST_SECONDS:
            return
        are_handled = self._are_handled()
        if are_handled and alert is None and self._handled_for_s(time) < _HANDLED_FOR_S:
            return
        began = min(recent[0][0], alert.opened) if alert else recent[0][0]
        lasts = alert is not None and context.now - alert.opened >= _SEVERE_AFTER_S
        pens = ((pen, context.commotion[pen]) for pen in context.barn.rooms[self._room].pens)
        pen = (alert.pen if alert else "") or pen_that_leapt(pens, context.uptime_s)
        self._calm_s = 0
        self._burst = Wrong(
            self._cause,
            f"Pigs in {self._name} are screaming: {len(recent)} screams in the {_WINDOW_S:.0f} "
            f"seconds up to {datetime.fromtimestamp(time, zone):%H:%M:%S}. "
            f"It began {spoken(began, zone)}."
            + (
                f" Activity leapt in {context.barn.name_of(pen)}, so look there first."
                if pen
                else ""
            )
            + (" People may be at work there." if are_handled else ""),
            Severity.SEVERE if lasts else Severity.WARNING,
            pen=pen,
        )

    def _are_handled(self) -> bool:
        """An uproar alone does not show people: it may be the fight itself."""
        context = self._context
        return context.people_sounds[self._room].are_heard(context.uptime_s) and any(
            map(context.disturbance_of, context.barn.rooms[self._room].pens)
        )

    def _handled_for_s(self, time: float) -> float:
        """For how long bursts have followed each other with no calm minute in between."""
        if abs(time - self._handled_until) > _CALM_AFTER_S:
            self._handled_since = time
        self._handled_until = time
        return time - self._handled_since

    def verdicts(self) -> Iterator[Verdict]:
        burst, self._burst = self._burst, None
        if burst:
            yield burst
        elif self._calm_s >= _CALM_AFTER_S:
            yield Fine(self._cause, f"a minute was heard in {self._name} with no burst of screams.")
        else:
            context, microphone = self._context, self._cause.sensor
            yield CannotTell(
                self._cause, context.problem_of(microphone) or context.disturbance_of(microphone)
            )
