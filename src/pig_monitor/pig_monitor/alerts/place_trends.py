"""The trends of one place taken together, and one hour of a whole barn."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from pig_monitor.alerts.surroundings import Surroundings
from pig_monitor.alerts.tracker import MEMORY_S
from pig_monitor.alerts.trend import Trend, measure_of
from pig_monitor.alerts.trend_rules import STAND_INS, TrendRule
from pig_monitor.clock import DAY, HOUR
from pig_monitor.store.database import Store
from pig_monitor.store.minute_tables import SOUND
from pig_monitor.store.rows import Alert, Totals


class PlaceTrends:
    """All the trends of one microphone or pen. `make` gives the trend of a rule."""

    def __init__(self, rules: Sequence[TrendRule], make: Callable[[TrendRule], Trend]) -> None:
        self.trends = [make(rule) for rule in rules]
        self._stand_ins = {r.kind: make(STAND_INS[r.kind]) for r in rules if r.kind in STAND_INS}
        self._all = [*self.trends, *self._stand_ins.values()]
        first = self.trends[0]  # a later one may be about a measure that the model lacks
        self._leading = [one for one in self._all if one.cause == first.cause]

    @property
    def is_learning(self) -> bool:
        """Whether it has no baseline yet, or a rule that has had data lately lacks its own."""
        lately = self.judged_until - DAY
        return all(one.tracker.is_learning for one in self._leading) or any(
            one.tracker.is_learning and one.tracker.judged_until > lately for one in self.trends
        )

    @property
    def judged_until(self) -> float:
        learnt = [one for one in self._leading if not one.tracker.is_learning]
        return max(one.tracker.judged_until for one in learnt or self._leading)

    def add(self, hour: Totals) -> None:
        for trend in self.trends:
            if stand_in := self._stand_ins.get(trend.cause.kind):
                is_sick = stand_in.deviates_at(hour.start)
                is_stale = trend.tracker.judged_until < hour.start - 2 * DAY
                if is_sick or is_stale or trend.tracker.is_learning:
                    stand_in.add_totals(hour)
                if is_sick and trend.tracker.is_learning:  # or it would learn sick as usual
                    continue
            trend.add_totals(hour)

    def judge_of(self, trend: Trend, alert: Alert | None) -> Trend:
        """The trend, or its stand-in, that has the word on this cause.

        An alert stays with the measure that opened it, and passes on only if both deviate.
        """
        stand_in = self._stand_ins.get(trend.cause.kind)
        if stand_in is None:
            return trend
        if alert is None:
            return stand_in if stand_in.tracker.deviation and not trend.tracker.deviation else trend
        own, other = (
            (trend, stand_in) if measure_of(alert) == trend.rule.measure else (stand_in, trend)
        )
        return other if other.tracker.deviation and not own.tracker.deviation else own

    def hours(self, store: Store, start: int, end: int) -> list[Totals]:
        table, place = self.trends[0].rule.table, self.trends[0].place
        measures = {"disturbed", *(trend.rule.measure for trend in self._all)}
        # A microphone has few measures, and its chart draws these same hours.
        return store.totals(table, place, start, end, HOUR, None if table is SOUND else measures)

    def replay(self, store: Store, start: int, end: int) -> Iterator[Totals]:
        """Give new trends their stored hours, yielding each hour once they have judged it.

        A place with data from before `start` is long past its learning week, so the limit does not
        apply while its trends find their baselines again. Its alerts have their checkpoints.
        """
        table, place = self.trends[0].rule.table, self.trends[0].place
        first = store.first_span(table, place, start - MEMORY_S, 1)
        hours = self.hours(store, start, end)
        for trend in self._all:
            trend.is_established = first is not None and first[0] < start
            if trend.is_established and table is SOUND and hours:
                trend.recall_first_level(store, hours[0])
        for hour in hours:
            self.add(hour)
            yield hour
        for trend in self._all:
            trend.is_established = False
            trend.apply_events(math.inf)


def judge_hour(hours: Sequence[tuple[PlaceTrends, Totals]], surroundings: Surroundings) -> None:
    """One hour of a whole barn: first note what the places share, then judge each."""
    for place, hour in hours:
        for trend in place.trends:
            baseline, value = trend.tracker.baseline, trend.value_of(hour)
            if trend.rule.table is SOUND:
                if trend.tracker.deviation:
                    surroundings.note_coughing(trend.cause.room, hour.start)
            elif baseline and value is not None and not trend.tracker.is_rescaling:
                usual = baseline.rates[datetime.fromtimestamp(hour.start, trend.zone).hour]
                surroundings.note_pen(
                    trend.rule, trend.place, hour.start, value, usual / trend.rule.to_count
                )
    surroundings.settle(hours[0][1].start)
    for place, hour in hours:
        place.add(hour)
