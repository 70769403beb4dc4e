"""The aggregator without ROS: observations in; statistics, alerts and notifications out."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pig_core.config.schema import Alerts, Barn
from pig_core.constants import AlertKind, AnomalyKind, ChangeKind
from pig_core.errors import InputError
from pig_core.labels import is_sure_voice
from pig_core.measures import MEASURES, Tallies, Tally
from pig_monitor.aggregation import minutes, notebook
from pig_monitor.aggregation.barn_clock import TOLERANCE_S, BarnClock, ClockEvent
from pig_monitor.aggregation.barn_state import BarnState, closed_by, outlines_of
from pig_monitor.aggregation.minutes import ClassifiedSound, ListenedSpan
from pig_monitor.aggregation.usual_levels import UsualLevels
from pig_monitor.alerts.context import Context
from pig_monitor.alerts.engine import RuleEngine
from pig_monitor.alerts.hearing import DROWNED, Hearing
from pig_monitor.alerts.manager import AlertManager, Transition
from pig_monitor.alerts.rules.bursts import is_feeding_time
from pig_monitor.alerts.rules.still_pigs import StillPig
from pig_monitor.alerts.trend_rules import RULE_OF
from pig_monitor.alerts.verdicts import ClosedReason
from pig_monitor.alerts.watchdog import SensorWatchdog
from pig_monitor.clock import DAY, MINUTE, hour_start
from pig_monitor.notifications.outbox import Notifier
from pig_monitor.notifications.policy import NotificationPolicy
from pig_monitor.store import days, upkeep
from pig_monitor.store.buffered import BufferedStore
from pig_monitor.store.database import Store
from pig_monitor.store.description import Description
from pig_monitor.store.rows import Alert, AlertRevision, Anomaly, Batch, Change, Note

SAVE_EVERY_S = 3  # with the chain's own delay, a power cut loses at most five seconds
_AT_WORK_MINUTES = 120


class Aggregator:
    """Give it observations as they come, and call `tick` once a second.

    Times passed in are the wall clock's. `now` is the barn's, which differs while that is wrong.
    """

    def __init__(
        self,
        barn: Barn,
        data_dir: Path,
        wall: float,
        log: Callable[[str], object],
        notifier: Notifier | None = None,
    ) -> None:
        self.barn = barn
        self.store = BufferedStore(data_dir, barn.simulated, wall)
        self.notifier = notifier or Notifier(barn.notify, data_dir, log)
        self.manager = AlertManager()
        self.levels_db: dict[str, float] = {}
        watchdogs = {name: SensorWatchdog(1) for name in barn.microphones}
        watchdogs |= {name: SensorWatchdog(1 / one.fps) for name, one in barn.cameras.items()}
        self.context = Context(barn, self.store, self.manager, watchdogs)
        self.engine = RuleEngine(self.context)
        down = {
            alert.sensor: alert.checkpoint
            for alert in self.store.ledger.alerts.values()
            if alert.kind == AlertKind.SENSOR_DOWN and alert.closed is None
        }
        self._hearing = {name: Hearing(down.get(name, "")) for name in barn.microphones}
        self._usual = UsualLevels(self.context)
        self._saved_at, self._minute_at = 0.0, -math.inf  # on the uptime
        self._days_at = -math.inf  # likewise: when no day was left to add up

        meta = self.store.read(Store.meta) or {}
        last_alive = float(meta["last_alive"]) if "last_alive" in meta else None
        self.clock = BarnClock(wall, meta.get("clock"), last_alive, barn.replay)
        event = self.clock.update(wall, 0)
        self._policy = NotificationPolicy(barn, self.store, self.notifier, log, self.now)
        self._follow_clock(event or ClockEvent(), 0)
        edits = self.state.rows_for_edits(json.loads(meta.get("head_counts", "{}")), self.now)
        edits += self.state.rows_for_redrawing(json.loads(meta.get("outlines", "{}")), self.now)
        if edits:
            self.store.add(Batch(changes=edits))
            self._reload()
        self._save()

    @property
    def now(self) -> float:
        return self.clock.now

    @property
    def uptime_s(self) -> float:
        return self.context.uptime_s

    def listened(self, microphone: str, span: ListenedSpan) -> None:
        context = self.context
        self.levels_db[microphone] = span.level_db
        fault = self._hearing[microphone].span(
            span.duration_s,
            span.level_db,
            span.floor_db - context.usual.get(microphone, span.floor_db),
            expects_pigs=context.room_of(microphone) not in self.state.empty_since,
        )
        context.watchdogs[microphone].beat(self.uptime_s, span.model, fault)
        if fault == DROWNED:
            context.people_sounds[context.room_of(microphone)].add(self.uptime_s)
        if not fault and not context.disturbance_of(microphone):
            span = span._replace(start=self.clock.of_stamp(span.start))
            self.store.add(Batch(sound_minutes=list(minutes.span_minutes(microphone, span))))
            if not self._hearing[microphone].is_in_doubt:
                self.engine.screams[microphone].listened(span.duration_s)

    def classified(self, microphone: str, sound: ClassifiedSound) -> None:
        row = minutes.sound_minute(
            microphone, sound._replace(start=self.clock.of_stamp(sound.start))
        )
        hearing = self._hearing[microphone]
        hearing.sound(sound.duration_s, sound.is_pig)
        if is_sure_voice(sound.label, sound.score):
            self.context.people_sounds[self.context.room_of(microphone)].add(self.uptime_s)
        # A count with no time listened behind it would inflate the rate.
        if not hearing.is_drowned and not self.context.disturbance_of(microphone):
            self.store.add(Batch(sound_minutes=[row]))

    def anomaly(self, anomaly: Anomaly) -> None:
        if anomaly.sensor not in self.barn.sensors:
            raise InputError(f"its sensor '{anomaly.sensor[:40]}' is not in this barn")
        anomaly = anomaly._replace(time=self.clock.of_stamp(anomaly.time))
        self.store.add(Batch(anomalies=[anomaly]))
        if anomaly.kind == AnomalyKind.SCREAM and anomaly.sensor in self.engine.screams:
            self.engine.screams[anomaly.sensor].scream(anomaly.time, anomaly.duration_s)

    def watched(
        self,
        camera: str,
        stamp: float,
        fault: str,
        pens: Mapping[str, Tallies],
        model: str,
        still_pigs: Mapping[str, Sequence[StillPig]] | None = None,
    ) -> None:
        """One frame, with each pen's measures. `fault` is why its picture is of no use."""
        if strange := set(pens) - set(self.barn.pens_seen_by(camera)):
            raise InputError(f"{camera} does not see the pen '{min(strange)[:40]}'")
        self.context.watchdogs[camera].beat(self.uptime_s, model, fault)
        if fault:
            return
        time, rows = self.clock.of_stamp(stamp), []
        for pen, measures in pens.items():
            disturbed = {"disturbed": Tally(int(self._is_disturbed(pen, measures)), 1)}
            expected = (self.state.head_counts[pen], self.context.usual.get(pen, 0))
            rows.append(
                minutes.frame_minute(pen, time, model, {**measures, **disturbed}, *expected)
            )
            if still := (still_pigs or {}).get(pen):
                self.engine.still_pigs.seen(
                    pen, [one._replace(since=one.since + time - stamp) for one in still]
                )
        self.store.add(Batch(pen_minutes=rows))

    def seen_by_robot(self, pen: str, stamp: float, measures: Tallies, model: str) -> None:
        """One frame of a robot's camera. It is stored and shown, and no trend judges it."""
        if pen not in self.barn.visited_pens:
            raise InputError(f"a robot's frames do not count for the pen '{pen[:40]}'")
        if not self.context.disturbance_of(pen):
            time, head_count = self.clock.of_stamp(stamp), self.state.head_counts[pen]
            row = minutes.frame_minute(pen, time, model, measures, head_count)
            self.store.add(Batch(pen_minutes=[row]))

    def use_alert_settings(self, alerts: Alerts) -> None:
        self.barn = self.context.barn = self.barn.model_copy(update={"alerts": alerts})
        self._reload()

    def climate(self, room: str, measure: str, value: float) -> None:
        """A reading of temperature or humidity. Both change slowly, so it is dated by arrival."""
        self.store.add(
            Batch(climate_minutes=[minutes.climate_minute(room, self.now, measure, value)])
        )

    def mark(self, alert_id: str, **marks: bool) -> None:
        self._announce(self.manager.mark(alert_id, self.now, **marks))
        self._save()

    def unacknowledge(self, alert_id: str) -> None:
        """Take an acknowledgement back. A notice, which it closed, opens again."""
        stored = self.store.read(lambda store: store.alert(alert_id))
        self._announce(self.manager.unacknowledge(alert_id, stored))
        self._save()

    def record_note(self, note: Note) -> None:
        notebook.record_note(self.barn, self.store, note, self.now)
        self._policy.notes_changed()

    def record_change(self, kind: str, place: str, head_count: int = 0) -> str:
        """Record what a person did, and return its id. See RecordChange.srv."""
        if kind == ChangeKind.UNDO:
            self._undo(place)
            return place
        if kind == ChangeKind.AT_WORK:
            return self.pause(place, _AT_WORK_MINUTES)
        if kind != ChangeKind.NORMAL_NOW:
            return self._commit(self.state.rows_for(kind, place, head_count, self.now))
        alert = self.manager.find(place)
        if alert.kind == AlertKind.CLOCK_WRONG:
            closed_at, event = self.now, self.clock.trust_wall()
            self._announce(self.manager.close(lambda one: one is alert, kind, closed_at))
            self._follow_clock(event, 0)
            self._save()
            return ""
        return self._commit(self.state.rows_for_normal(alert, self.now))

    def pause(self, room: str, minutes: int) -> str:
        """Leave a room unjudged while work goes on there. The latest call decides; 0 ends it."""
        return self._commit(self.state.rows_for_work(room, minutes, self.now))

    def tick(self, wall: float, elapsed_s: float = 1) -> None:
        """Uptime adds up `elapsed_s`, so a clock that steps ages nothing."""
        self.context.uptime_s += elapsed_s
        self._follow_clock(self.clock.update(wall, elapsed_s), elapsed_s)
        if self._loaded != self.store.revision:
            self._reload()
        self._usual.refresh()
        transitions = self.manager.update(self.engine.verdicts(), self.now)
        self._announce(transitions)
        for before, alert in transitions:
            if before is None and alert.kind == AlertKind.STILL_PIG:
                self.engine.still_pigs.opened(alert)
            if before is None and alert.kind == AlertKind.ROOM_NOT_EMPTY:
                sensed = self.state.rows_for_sensed_pigs(alert.pen or alert.room, self.now)
                self.store.add(Batch(changes=sensed))
                self._reload()
        self._policy.tick(self.manager.alerts, self.now, self.uptime_s, self.clock.is_wrong)
        # An alert is on disk before it is published.
        if transitions or self.uptime_s - self._saved_at >= SAVE_EVERY_S:
            self._save()
        if self.uptime_s - self._minute_at >= MINUTE and self.senses_anything():
            self._minute_at = self.uptime_s
            self.notifier.beat()
            self._thin()
        if self.uptime_s - self._days_at >= 10 * MINUTE and not self.store.read(
            lambda store: days.add_up_a_day(store, self.now)
        ):
            self._days_at = self.uptime_s

    def senses_anything(self) -> bool:
        return any(one.is_alive(self.uptime_s) for one in self.context.watchdogs.values())

    def close(self, wall: float) -> None:
        self._close_store(wall)
        self.notifier.close()

    def reconfigured(self, barn: Barn, wall: float, log: Callable[[str], object]) -> "Aggregator":
        """Its successor for a changed barn, which knows how the unchanged sensors are doing."""
        self._close_store(wall)
        notifier = self.notifier if barn.notify == self.barn.notify else None
        if notifier is None:
            self.notifier.close()
        new, before = Aggregator(barn, self.store.folder, wall, log, notifier), self.barn.sensors
        for name, sensor in barn.sensors.items():
            if name in before and before[name].model_copy(update={"name": sensor.name}) == sensor:
                new.context.watchdogs[name] = self.context.watchdogs[name].earlier_by(self.uptime_s)
                if name in self.levels_db:
                    new.levels_db[name] = self.levels_db[name]
                if name in barn.microphones:
                    new._hearing[name] = self._hearing[name]
                    new.engine.screams[name].continue_from(self.engine.screams[name])
        return new

    def _close_store(self, wall: float) -> None:
        self._follow_clock(self.clock.update(wall, 1e-3), 0)
        self._save()
        self.store.close()

    def _is_disturbed(self, pen: str, measures: Tallies) -> bool:
        context, room = self.context, self.barn.room_of(pen)
        if (activity := MEASURES["activity"].value(measures)) is not None:
            context.commotion[pen].add(
                self.uptime_s,
                activity,
                context.people_sounds[room].are_heard(self.uptime_s),
                is_feeding_time(self.now, self.barn.rooms[room].feeding_times, self.barn.zone),
            )
        return bool(context.disturbance_of(pen))

    def _follow_clock(self, event: ClockEvent | None, elapsed_s: float) -> None:
        context = self.context
        context.now = self.now
        wrong_for_s = (context.clock_wrong_for_s or 0) + elapsed_s
        context.clock_wrong_for_s = wrong_for_s if self.clock.is_wrong else None
        if event is None:
            return
        if event.shift:
            self.store.shift_times(*event.shift)
        if event.down:
            self._policy.was_down(*event.down)
        self._reload()

    def _reload(self) -> None:
        """Rebuild all that follows from the store: the facts, the open alerts and the rules."""
        store, now = self.store, self.now
        # Changes may date from a clock that was ahead, and was not re-dated.
        store.add(
            Batch(
                changes=[
                    one._replace(time=now)
                    for one in store.ledger.changes
                    if one.time > now + TOLERANCE_S
                ]
            )
        )
        self._save()
        self._loaded = store.revision
        store.load_recent(now)
        self.state = self.context.facts = BarnState(self.barn, store.ledger.changes)
        self._announce(self.manager.load(list(store.ledger.alerts.values()), now))
        self._announce(self.manager.close(self._is_removed, ClosedReason.REMOVED, now))
        described = store.read(Description.read) or Description()
        # A store of format 1 does not say since when it has had its places, so take its first day.
        span = None if described.places else store.read(Store.span)
        since = min(span[0], now) if span else now
        description = described.updated(self.barn, self.state.head_counts, since)
        if described.places and described.alerts.sensitivity != self.barn.alerts.sensitivity:
            store.add(Batch(meta={f"sensitivity from {now:.0f}": self.barn.alerts.sensitivity}))
        configured = {name: pen.head_count for name, pen in self.barn.pens.items()}
        store.add(Batch(meta=description.meta(self.barn) | {"head_counts": json.dumps(configured)}))
        store.add(Batch(meta={"outlines": json.dumps(outlines_of(self.barn))}))
        self._usual.reload()
        self.engine.reload()

    def _is_removed(self, alert: Alert) -> bool:
        barn = self.barn
        if alert.cause.pen:
            pens = barn.rooms[alert.room].pens if alert.room in barn.rooms else {}
            if alert.pen not in pens or pens[alert.pen].camera != alert.sensor:
                return True
            return alert.kind in RULE_OF and not RULE_OF[alert.kind].applies(barn, alert.pen)
        if alert.sensor:
            return (
                alert.sensor not in barn.sensors or self.context.room_of(alert.sensor) != alert.room
            )
        return bool(alert.room) and alert.room not in barn.rooms

    def _commit(self, changes: Sequence[Change]) -> str:
        self._store_changes(changes)
        first = changes[0]
        self._announce(self.manager.close(closed_by(first), first.kind, self.now, first.id))
        self._reload()
        return first.id

    def _undo(self, change_id: str) -> None:
        changes = self.state.rows_for_undo(change_id)
        self._store_changes(changes)
        if changes[0].kind in (ChangeKind.ROOM_EMPTY, ChangeKind.PEN_EMPTY):
            answered = (AlertKind.ROOM_NOT_EMPTY, changes[0].place)
            self._announce(
                self.manager.close(
                    lambda one: (one.kind, one.place) == answered, ChangeKind.UNDO, self.now
                )
            )
        stored = {alert.id: alert for alert in self.store.read(Store.alerts) or []}
        self._announce(
            [
                (alert, alert._replace(closed=None, closed_reason="", closed_by=""))
                for alert in (stored | self.store.ledger.alerts).values()
                if alert.closed_by == change_id
            ]
        )
        self._reload()

    def _store_changes(self, changes: Sequence[Change]) -> None:
        """A person is told "saved" only of what outlives a restart."""
        self.store.add(Batch(changes=changes))
        self._save()
        if not self.store.is_durable:
            self.store.add(Batch(changes=[one._replace(undone=not one.undone) for one in changes]))
            raise InputError(f"it could not be saved ({self.store.problem}), so nothing changed")

    def _announce(self, transitions: Sequence[Transition]) -> None:
        """Queue the notifications first: a crash in between then repeats one, and loses none."""
        for before, alert in transitions:
            self._policy.alert_changed(before, alert, self.uptime_s)
        revisions = [
            AlertRevision(alert.id, self.now, alert.severity, alert.sentence)
            for before, alert in transitions
            if before is None
            or (before.severity, before.sentence) != (alert.severity, alert.sentence)
        ]
        self.store.add(Batch(alerts=[alert for _, alert in transitions], alert_revisions=revisions))

    def _thin(self) -> None:
        if kept_days := self.barn.store.thin_after_days:
            before = hour_start(self.now - kept_days * DAY, self.barn.zone)
            self.store.read(lambda store: upkeep.thin_next_day(store, before))

    def _save(self) -> None:
        self.store.add(Batch(meta={"last_alive": str(self.now), "clock": self.clock.state}))
        self.store.save(self.now)
        self._saved_at = self.uptime_s
