"""Running every trend rule at every place of a live barn, as each hour ends."""

from collections import defaultdict, deque
from collections.abc import Iterator

from pig_core.constants import AlertKind
from pig_monitor.alerts.context import Context
from pig_monitor.alerts.place_trends import PlaceTrends, judge_hour
from pig_monitor.alerts.surroundings import Surroundings
from pig_monitor.alerts.tracker import MEMORY_S
from pig_monitor.alerts.trend import Trend
from pig_monitor.alerts.trend_rules import TREND_RULES, TrendRule
from pig_monitor.alerts.verdicts import CannotTell, Fine, Verdict, Wrong
from pig_monitor.alerts.warmth import Warmth, warmth_of
from pig_monitor.clock import HOUR, hour_start
from pig_monitor.store.database import Store
from pig_monitor.store.minute_tables import PEN, SOUND
from pig_monitor.store.rows import Alert, Batch, Cause, Change

_REPLAYS_PER_TICK = 3  # each takes about a tenth of a second
_STRAGGLERS_S = 15  # an hour is judged once its last data has come


class TrendRules:
    """After a start or a change, each place is replayed from the store, a few at each tick."""

    def __init__(self, context: Context) -> None:
        self._context, barn = context, context.barn
        self._places = {
            name: Cause("", context.room_of(name), "", name) for name in barn.microphones
        }
        for name, pen in barn.pens.items():
            if pen.camera:
                self._places[name] = Cause("", barn.room_of(name), name, pen.camera)
        self._trends: dict[str, PlaceTrends] = {}  # only the places that have been replayed
        self._inputs: dict[str, object] = {}  # what each one's trends were made from
        self._names = barn.names
        self._judged_until = 0
        self._surroundings = Surroundings(
            (context.store.read(Store.meta) or {}).get("surroundings", "{}")
        )
        self._warmth: dict[Cause, Warmth | None] = {}  # in the latest hour judged

    def is_learning(self, place: str) -> bool:
        return place in self._trends and self._trends[place].is_learning

    def lacks_recent_hours(self, place: str) -> bool:
        return place not in self._trends or self._is_out_of_date(self._trends[place].judged_until)

    def reload(self) -> None:
        last_hour = self._last_hour()
        self._trends = {
            place: trends
            for place, trends in self._trends.items()
            if last_hour == self._judged_until and self._inputs[place] == self._inputs_of(place)
        }
        self._judged_until, self._warmth = last_hour, {}
        self._replay_some()

    def _last_hour(self) -> int:
        return hour_start(self._context.now - _STRAGGLERS_S, self._context.barn.zone)

    def _is_out_of_date(self, judged_until: float) -> bool:
        return judged_until < self._judged_until - HOUR

    def _inputs_of(self, place: str) -> tuple[int, list[Change], object]:
        """Its room's head count, if that matters; its changes; the store's revision; settings."""
        context, where = self._context, self._places[place]
        head_count = 0 if where.pen else context.facts.head_count_of(context.barn, where.room)
        changes = [one for one in context.facts.changes if one.place == place]
        return head_count, changes, (context.store.revision, context.barn.alerts)

    def _replay_some(self) -> None:
        waiting = [place for place in self._places if place not in self._trends]
        for place in waiting[:_REPLAYS_PER_TICK]:
            self._replay(place)

    def _replay(self, place: str) -> None:
        context, barn, where = self._context, self._context.barn, self._places[place]
        start = hour_start(context.now - MEMORY_S, barn.zone)
        stored = context.store.read(lambda store: store.alerts(start)) or []
        by_id = {alert.id: alert for alert in stored} | context.store.ledger.alerts
        alerts = sorted(by_id.values(), key=lambda alert: alert.opened)
        self._inputs[place] = head_count, changes, _ = self._inputs_of(place)

        def make(rule: TrendRule) -> Trend:
            history = (head_count, changes, alerts, self._surroundings)
            trend = Trend(where._replace(kind=rule.kind), barn.zone, barn.alerts, *history, rule)
            trend.names = self._names
            return trend

        rules = [rule for rule in TREND_RULES if rule.table is (PEN if where.pen else SOUND)]
        rules = [rule for rule in rules if not where.pen or rule.applies(barn, where.pen)]
        self._trends[place] = trends = PlaceTrends(rules, make)

        def from_store(store: Store) -> bool:
            deque(trends.replay(store, start, self._judged_until), 0)
            return True

        if not context.store.read(from_store):
            from_store(context.store.recent)

    def verdicts(self) -> Iterator[Verdict]:
        self._replay_some()
        self._judge_new_hours()
        for place in self._trends.values():
            for trend in place.trends:
                alert = self._context.alerts.get(trend.cause)
                judge = place.judge_of(trend, alert)
                if (alert or judge.tracker.deviation) and (verdict := self._verdict(judge, alert)):
                    yield verdict

    def _verdict(self, trend: Trend, alert: Alert | None) -> Verdict | None:
        context, cause, why = self._context, trend.cause, self._cannot_tell(trend)
        verdict, deviation = trend.verdict(alert, why), trend.tracker.deviation
        if isinstance(verdict, Fine) and context.clock_wrong_for_s is not None:
            return CannotTell(cause, why)
        if not (isinstance(verdict, Wrong) and cause.pen and deviation):
            return verdict
        if cause not in self._warmth:
            self._warmth[cause] = context.store.read(
                lambda store: warmth_of(store, cause.room, deviation)
            )
        warmth = self._warmth[cause]
        if trend.rule.only_in_heat and not alert and not (warmth and warmth.is_hot):
            return None
        return verdict._replace(
            sentence=verdict.sentence + (warmth.words(cause.kind) if warmth else "")
        )

    def _judge_new_hours(self) -> None:
        last_hour, store = self._last_hour(), self._context.store
        if last_hour <= self._judged_until:
            return
        by_start = defaultdict(list)
        for place in self._trends.values():
            for hour in place.hours(store.recent, self._judged_until, last_hour):
                by_start[hour.start].append((place, hour))
        for start in sorted(by_start):
            judge_hour(by_start[start], self._surroundings)
        store.add(Batch(meta={"surroundings": self._surroundings.state}))
        self._judged_until, self._warmth = last_hour, {}

    def _cannot_tell(self, trend: Trend) -> str:
        context, cause = self._context, trend.cause
        if context.clock_wrong_for_s is not None:
            return "its clock is wrong"
        if problem := context.problem_of(cause.sensor):
            return problem
        if people := context.disturbance_of(trend.place):
            return people
        if self._is_out_of_date(trend.tracker.judged_until):
            poor = context.alerts.get(cause._replace(kind=AlertKind.POOR_VIEW))
            return (
                f"{context.barn.name_of(cause.sensor)} has a poor view"
                if poor
                else "the last hours have too little data"
            )
        return ""
