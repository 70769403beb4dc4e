"""One trend rule at one place. The live barn, the chart's band and `backtest` all run this."""

from __future__ import annotations

import json
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, tzinfo

from pig_core.config.schema import Alerts
from pig_core.constants import ChangeKind, Severity
from pig_core.measures import count_scale
from pig_monitor.alerts.baseline import Hour
from pig_monitor.alerts.context import PIGS_SENSED, REDRAWN
from pig_monitor.alerts.surroundings import Surroundings
from pig_monitor.alerts.tracker import LEAST_EXPOSURE, Checkpoint, Deviation
from pig_monitor.alerts.trend_rules import RULE_OF, STAND_INS, TrendRule
from pig_monitor.alerts.verdicts import CannotTell, Fine, Verdict, Wrong
from pig_monitor.clock import DAY, HOUR, hour_start, spoken, spoken_span
from pig_monitor.store.database import Store
from pig_monitor.store.minute_tables import SOUND
from pig_monitor.store.rows import Alert, Cause, Change, Totals

_UNKNOWN_HEAD_COUNT = 100
_LEAST_SEVERE_USUAL = 10
_MOST_DISTURBED = 0.08  # of an hour: five minutes
_OTHER_HEAD_COUNT = 1.25  # times more or fewer pigs
_AT_SWITCH = " The model or sensor had just changed, and the new one may only count more."


class Trend:
    """Feeds a place's hours to a tracker, along with what happened there in the meantime.

    Three streams are merged by time: the hours, the farmer's `changes`, and the checkpoints of
    the stored `alerts`. A checkpoint is restored at its deviation's first hour; the hours that it
    covers are not judged again. So a replay ends where the live barn was, even with history lost.
    """

    def __init__(
        self,
        cause: Cause,
        zone: tzinfo,
        settings: Alerts,
        room_head_count: int = 0,
        changes: Iterable[Change] = (),
        alerts: Iterable[Alert] = (),
        surroundings: Surroundings | None = None,
        rule: TrendRule | None = None,
    ) -> None:
        self.cause, self.zone, self.rule = cause, zone, rule or RULE_OF[cause.kind]
        self._surroundings = surroundings or Surroundings()
        self.place = cause.pen or cause.sensor
        rule, head_count = self.rule, room_head_count or _UNKNOWN_HEAD_COUNT
        self.tracker = rule.tracker(settings.sensitivity)
        self._limit = settings.cough_limit(head_count) if rule.limited else None
        self._changes = deque(one for one in changes if one.place == self.place and not one.undone)
        self._checkpoints = deque(
            _from_json(one.checkpoint)
            for one in alerts
            if one.checkpoint
            and (one.kind, one.pen or one.sensor) == (cause.kind, self.place)
            and measure_of(one) == rule.measure
        )
        self.names: Mapping[str, str] = {}  # of places, by id
        self._postures = ""  # a sentence on the latest hour judged
        self._head_count = 0  # that the baseline was learnt with
        self._scale: str | None = None  # of the model that counts
        self._judged_scale: str | None = None  # of the last hour judged; it lags during a rescaling
        self._empty = False
        self.is_established = False  # it is only finding its baseline again; see `replay`
        self._changed_at = self._restored_until = -math.inf
        self._renewed_at = 0.0  # the last change that began a new baseline

    def add_hour(self, start: int, models: Collection[str], exposure: float, value: float) -> None:
        """`exposure` is the share of the hour that has data; `models` are those that made it."""
        self.apply_events(start + HOUR)
        of_day = datetime.fromtimestamp(start, self.zone).hour
        hour = Hour(start, of_day, exposure, value * self.rule.to_count)
        if start < self._restored_until:
            self.tracker.skip(hour)
            return
        scales = {count_scale(model) for model in models if model} or {self._scale or ""}
        if self.rule.by_pixels:
            scales = {""}
        if len(scales) > 1 or self._empty or start < self._changed_at:  # it mixes old and new
            return
        if self._scale and self._scale not in scales:
            self.tracker.change_scale()
        (self._scale,) = scales
        self.is_established &= self.tracker.is_learning
        support = self._surroundings.support(self.rule, self.cause.room, start)
        self.tracker.add(hour, None if self.is_established else self._limit, support)
        if not self.tracker.is_rescaling:
            self._judged_scale = self._scale

    def add_totals(self, hour: Totals) -> None:
        if (value := self.value_of(hour)) is None:
            return
        weight, exposure = hour.measures[self.rule.measure].weight, hour.good_minutes / 60
        if self.rule.table is SOUND:
            exposure = weight / HOUR
        elif self.rule.by_pixels:
            exposure *= weight / hour.covered
            self._follow_head_count(hour)
            if exposure >= LEAST_EXPOSURE:
                up = hour.value("not_lying")
                self._postures = (
                    "" if up is None else f" In that hour {up:.0%} of the pigs were up."
                )
        self.add_hour(hour.start, hour.models, exposure, value)

    def value_of(self, hour: Totals) -> float | None:
        """None if the hour is not fit to judge: it had a poor view, or people were in the pen."""
        is_fit = 2 * hour.good_minutes >= hour.minutes
        if is_fit and (hour.value("disturbed") or 0) < _MOST_DISTURBED:
            return hour.value(self.rule.measure)
        return None

    def recall_first_level(self, store: Store, hour: Totals) -> None:
        """Before a replay that begins with this hour: the first week of these pigs and model."""
        self.apply_events(hour.start)
        rule, scales = self.rule, set(map(count_scale, hour.models))
        first = store.first_span(rule.table, self.place, self._renewed_at, 1)

        def total(start: int, span_s: int) -> Totals | None:
            return store.total(
                rule.table, self.place, start, start + span_s, measures=[rule.measure]
            )

        def is_on_scale(day: int) -> bool:
            totals = total(day, DAY)
            return totals is not None and set(map(count_scale, totals.models)) == scales

        days = range(first[0], hour.start, DAY) if first else ()
        for day in days[bisect_left(days, True, key=is_on_scale) :][:1]:
            week = total(day, 7 * DAY)
            self.tracker.first_level = week.value(rule.measure) if week else None

    def deviates_at(self, start: int) -> bool:
        """Whether that hour, the next or latest one given, is part of a deviation."""
        self.apply_events(start + HOUR)
        return self.tracker.deviation is not None or start < self._restored_until

    def _follow_head_count(self, hour: Totals) -> None:
        fewer, more = sorted((self._head_count, hour.head_count))
        if more > _OTHER_HEAD_COUNT * fewer:
            self.apply_events(hour.start + HOUR)
            if fewer and hour.start >= self._restored_until and not self.tracker.is_learning:
                self.tracker.change_scale()
            self._head_count = hour.head_count

    def apply_events(self, before: float) -> None:
        """Apply the checkpoints and the changes from before that time, in their order."""
        while True:
            change_at = self._changes[0].time if self._changes else math.inf
            since = self._checkpoints[0][0].deviation.since if self._checkpoints else math.inf
            if min(change_at, since) >= before:
                return
            if since < change_at:
                self._restore(*self._checkpoints.popleft())
            else:
                self._apply(self._changes.popleft())

    def _restore(self, checkpoint: Checkpoint, scale: str) -> None:
        self.tracker.restore(checkpoint, same_scale=scale == self._scale)
        self._scale = self._judged_scale = scale
        self._restored_until = checkpoint.deviation.hour + HOUR

    def _apply(self, change: Change) -> None:
        emptied = change.kind in (ChangeKind.ROOM_EMPTY, ChangeKind.PEN_EMPTY)
        if emptied or change.kind in (ChangeKind.NEW_BATCH, PIGS_SENSED):
            self._empty = emptied
        if emptied:
            self.tracker.dismiss()
        elif change.kind == ChangeKind.NEW_BATCH:
            self.tracker.relearn(only_pigs_changed=True)
        elif self._changes_scale(change) and change.time >= self._restored_until:
            self.tracker.change_scale()
        elif change.kind == ChangeKind.NORMAL_NOW and change.about == self.cause.kind:
            self.tracker.accept()
        else:
            return
        self._changed_at = change.time
        if not emptied:
            self._renewed_at = change.time

    def _changes_scale(self, change: Change) -> bool:
        if change.kind == REDRAWN:
            return change.about in ("polygon", self.rule.zone)
        return change.kind == ChangeKind.SENSOR_REPLACED

    def verdict(self, alert: Alert | None, cannot_tell: str = "") -> Verdict | None:
        """`alert` is the open one, if any; `cannot_tell` is why its sensor tells nothing now."""
        tracker = self.tracker
        if alert and not tracker.deviation:
            recovery = tracker.recovery
            if recovery and recovery.hour + HOUR > alert.opened:
                return Fine(self.cause, f"{self._figures(recovery)}.", self._checkpoint())
            tracker.assume_deviation(hour_start(alert.opened, self.zone), self._limit)
        if tracker.is_rescaling:
            cannot_tell = "a new model or sensor counts differently, and takes a day to compare"
        elif tracker.may_have_recovered:
            cannot_tell = cannot_tell or (
                "the figure looks usual on one side of a change of model or sensor, but not on "
                "the other. If the pigs are well, say that this is normal now"
            )
        deviation = tracker.deviation
        if deviation is None or math.isnan(deviation.rate):
            why = cannot_tell or "it has too few hours to judge by"
            return CannotTell(self.cause, why) if alert else None
        direction = "high" if self.rule.ratio > 1 else "low"
        since = spoken(deviation.since, self.zone)
        usual = max(deviation.usual, _LEAST_SEVERE_USUAL)
        is_severe = deviation.recent_rate >= self.rule.severe_from * usual
        remark = _AT_SWITCH if deviation.began_at_switch else self._postures
        return Wrong(
            self.cause,
            f"{self._figures(deviation)}. It has been {direction} since {since}.{remark}",
            Severity.SEVERE if is_severe else Severity.WARNING,
            cannot_tell,
            self._checkpoint(),
        )

    def _figures(self, deviation: Deviation) -> str:
        """The latest hour, as the chart and the export give it."""
        rule, (room, pen, sensor) = self.rule, (self.names.get(id_, id_) for id_ in self.cause[1:4])
        place = pen or (f"{room} ({sensor})" if room else sensor)
        usual = rule.spoken(deviation.usual)
        if deviation.over_limit:
            against = f"against a limit of {usual} for a microphone that is still learning"
        else:
            against = f"where {usual} is usual"
        measured = rule.words.format(place=place, value=rule.spoken(deviation.rate))
        span = spoken_span(deviation.hour, deviation.hour + HOUR, self.zone)
        return f"{measured} {span}, {against}"

    def _checkpoint(self) -> str:
        return json.dumps([self.tracker.checkpoint(), self._judged_scale or "", self.rule.measure])


def measure_of(alert: Alert) -> str:
    """What a trend alert is judged by. One from before activity was measured is about postures."""
    _, _, *named = json.loads(alert.checkpoint or "[0, 0]")
    return named[0] if named else STAND_INS.get(alert.kind, RULE_OF[alert.kind]).measure


def _from_json(text: str) -> tuple[Checkpoint, str]:
    (deviation, *rest), scale, *_ = json.loads(text)
    return Checkpoint(Deviation(*deviation), *rest), scale
