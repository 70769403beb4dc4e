"""A sensor that is dead or worn must never read as a healthy barn."""

from collections.abc import Iterator
from typing import NamedTuple

from pig_core.constants import AlertKind
from pig_monitor.alerts.context import Context
from pig_monitor.alerts.hearing import DEAF, DROWNED, LOW
from pig_monitor.alerts.verdicts import CannotTell, Fine, Verdict, Wrong
from pig_monitor.alerts.watchdog import BLACK, DARK, NO_DATA
from pig_monitor.clock import DAY, HOUR, MINUTE, minute_start, spoken
from pig_monitor.store.database import Store
from pig_monitor.store.minute_tables import PEN, SOUND
from pig_monitor.store.rows import Alert, Cause

# Washing a pen is no fault, and neither are fans that stop while the pigs are quiet.
_PATIENCE_S = {DROWNED: HOUR, DEAF: 30 * MINUTE, LOW: 3 * HOUR}
_IF_FANS = ' If the fans have changed for good, record "sensor replaced".'
_ADVICE = {
    DROWNED: _IF_FANS,
    DEAF: _IF_FANS,
    LOW: _IF_FANS,
    BLACK: " If the lights are off, it may only be dark: that is learnt from the first night.",
}
# Drowned time adds to a balance and clear time pays it off, so short pauses hide no lasting noise.
_MOSTLY_DROWNED, _MOST_DROWNED_S = "loud noise most of the time", 2 * HOUR
_LONGEST_NIGHT_S = 18 * HOUR
_WHEN_NEW_MINUTES, _LATELY_S = 3 * 24 * 60, 2 * DAY
_FLOOR_LOSS_DB, _TREBLE_LOSS_DB, _SHARPNESS_LOSS = 12.0, 6.0, 0.5
_SENSORS_PER_TICK = 4
_MENDED_SHARE = 0.75  # of the loss that opens an alert, so that it does not flicker


class SensorDownRule:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._drowned_s: dict[str, float] = {}
        self._checked_at = context.uptime_s

    def reload(self) -> None:
        pass

    def verdicts(self) -> Iterator[Verdict]:
        context = self._context
        step_s, self._checked_at = context.uptime_s - self._checked_at, context.uptime_s
        for name, watchdog in context.watchdogs.items():
            room, problem = context.room_of(name), watchdog.problem(context.uptime_s)
            cause = Cause(AlertKind.SENSOR_DOWN, room, sensor=name)
            after_s = _PATIENCE_S.get(problem, context.barn.alerts.sensor_down_after_s)
            unusable_s = watchdog.unusable_for_s(context.uptime_s)
            alert = context.alerts.get(cause)
            is_drowned = problem == DROWNED and not context.is_at_work(room)
            drowned_s = self._add_drowned(name, alert, step_s if is_drowned else -step_s)
            if alert:
                if not problem and not drowned_s:
                    yield Fine(cause, f"{self._in_words(name)} gives usable data again.")
            elif drowned_s >= _MOST_DROWNED_S:
                sentence = f"{self._in_words(name)} has heard {_MOSTLY_DROWNED}, and so few pigs."
                yield Wrong(cause, sentence + _IF_FANS, checkpoint=_MOSTLY_DROWNED)
            elif problem and unusable_s >= after_s and not self._is_excused(name, problem):
                since = spoken(context.now - unusable_s, context.barn.zone)
                yield Wrong(
                    cause,
                    f"{self._in_words(name)} is down ({problem}): "
                    f"nothing was measured there since {since}." + _ADVICE.get(problem, ""),
                    checkpoint=problem,
                )

    def _add_drowned(self, name: str, alert: Alert | None, seconds: float) -> float:
        """The new balance. It is full after a restart with its alert, and empty with another."""
        if alert and alert.checkpoint != _MOSTLY_DROWNED:
            balance = 0.0
        else:
            balance = self._drowned_s.get(name, _MOST_DROWNED_S if alert else 0) + seconds
        self._drowned_s[name] = min(max(0, balance), _MOST_DROWNED_S)
        return self._drowned_s[name]

    def _in_words(self, sensor: str) -> str:
        barn, room = self._context.barn, self._context.room_of(sensor)
        return f"{barn.name_of(sensor)} in {barn.name_of(room)}" if room else barn.name_of(sensor)

    def _is_excused(self, name: str, problem: str) -> bool:
        """Whether the lights are off, or the room is being washed."""
        context, watchdog = self._context, self._context.watchdogs[name]
        if problem == NO_DATA:  # in the night too, a stream may pause for a moment
            silent_s = context.uptime_s - watchdog.fault_at
            return watchdog.is_night and silent_s < context.barn.alerts.sensor_down_after_s
        if context.is_at_work(context.room_of(name)):
            return True
        if watchdog.unusable_for_s(context.uptime_s) >= _LONGEST_NIGHT_S:
            return False
        if problem == BLACK and not watchdog.is_night:
            watchdog.is_night = self._seems_night(name)
        return watchdog.is_night

    def _seems_night(self, camera: str) -> bool:
        """Some encoders flatten a dark picture to the black of a dead camera.

        It is night if another camera of the room is dark, or this one was blind at this time
        yesterday, after it had seen.
        """
        context, room = self._context, self._context.room_of(camera)
        if any(
            one.fault == DARK and context.room_of(name) == room
            for name, one in context.watchdogs.items()
        ):
            return True
        pen, then = (
            next(iter(context.barn.pens_seen_by(camera)), ""),
            minute_start(context.now) - DAY,
        )

        def was_blind(store: Store) -> bool:
            def saw(start: int, end: int) -> bool:
                return store.total(PEN, pen, start, end, measures=()) is not None

            # An hour to either side, since the lights are not switched on the minute.
            around = (saw(time, time + HOUR) for time in (then - 90 * MINUTE, then + 30 * MINUTE))
            return saw(then - DAY, then - HOUR) and not all(around)

        return bool(context.store.read(was_blind))


class _Wear(NamedTuple):
    share: float  # of the loss that opens an alert
    words: str


class WearRule:
    """Holds a sensor's last two days against its first three, once an hour."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._checked_at: dict[str, float] = {}
        self._inputs: dict[str, object] = {}

    def reload(self) -> None:
        facts = self._context.facts
        for name in self._context.watchdogs:
            room = self._context.room_of(name)
            inputs = (
                facts.fitted_at.get(name),
                facts.stocked_since.get(room),
                room in facts.empty_since,
            )
            if self._inputs.get(name) != inputs:
                self._inputs[name] = inputs
                self._checked_at.pop(name, None)

    def verdicts(self) -> Iterator[Verdict]:
        context, checked = self._context, 0
        for name in context.watchdogs:
            if context.uptime_s - self._checked_at.get(name, -HOUR) >= HOUR:
                self._checked_at[name] = context.uptime_s
                yield self._verdict(name)
                if (checked := checked + 1) == _SENSORS_PER_TICK:
                    return

    def _verdict(self, name: str) -> Verdict:
        context, room = self._context, self._context.room_of(name)
        cause = Cause(AlertKind.SENSOR_DEGRADED, room, sensor=name)
        # An empty room is quiet and bare, which would pass for wear.
        stocked = room not in context.facts.empty_since and (
            context.facts.stocked_since.get(room, 0) < context.now - _LATELY_S
        )
        wear = context.store.read(lambda store: self._wear(store, name)) if stocked else None
        if wear is None:
            return CannotTell(cause, "the last two days have too little data")
        if wear.share >= (_MENDED_SHARE if context.alerts.get(cause) else 1):
            return Wrong(cause, wear.words)
        shown = context.barn.name_of(name)
        return Fine(cause, f"over the last two days, {shown} was near its state when new.")

    def _wear(self, store: Store, name: str) -> _Wear | None:
        context, barn = self._context, self._context.barn
        table = SOUND if name in barn.microphones else PEN
        place = name if table is SOUND else next(iter(barn.pens_seen_by(name)), "")
        measures = ("floor", "treble") if table is SOUND else ("sharpness",)
        end = minute_start(context.now)
        lately = store.total(table, place, end - _LATELY_S, end, measures=measures)
        if lately is None or lately.minutes * MINUTE < DAY:
            return None
        fitted = context.facts.fitted_at.get(name, 0)
        span = store.first_span(table, place, fitted, _WHEN_NEW_MINUTES)
        if span is None or span[1] > end - _LATELY_S:
            return None
        when_new = store.total(table, place, *span, measures=measures)
        assert when_new is not None
        before, after = ({m: one.value(m) or 0 for m in measures} for one in (when_new, lately))
        shown = barn.name_of(name)
        when = f"in the two days up to {spoken(end, barn.zone)}"
        if table is PEN:
            left = after["sharpness"] / before["sharpness"] if before["sharpness"] else 1
            words = (
                f"{shown} may have a dirty lens: its picture had {left:.0%} of its first sharpness"
            )
            return _Wear((1 - left) / _SHARPNESS_LOSS, f"{words} {when}.")
        return max(
            _Wear(
                (loss := before[measure] - after[measure]) / limit,
                f"{shown} may be going deaf: its {what} was {loss:.0f} dB lower {when} "
                "than when new.",
            )
            for measure, what, limit in (
                ("floor", "background", _FLOOR_LOSS_DB),
                ("treble", "treble", _TREBLE_LOSS_DB),
            )
        )
