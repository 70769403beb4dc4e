"""Each microphone's usual background, and the number of pigs usually found in each pen."""

import json

from pig_core.constants import AlertKind
from pig_monitor.alerts.context import Context
from pig_monitor.clock import DAY, HOUR, MINUTE, minute_start
from pig_monitor.store.database import Store
from pig_monitor.store.minute_tables import PEN, SOUND
from pig_monitor.store.rows import Batch, Cause, Totals

_PLACES_PER_TICK = 10
WINDOW_S = 3 * DAY
_MEASURE = {SOUND: "floor", PEN: "pigs"}
_SETTLED_MINUTES = 12 * 60
_LEAST_MINUTES = {SOUND: 2, PEN: 30}


class UsualLevels:
    """Keeps `context.usual` at the mean of the last three days' good minutes.

    Deaf or blind minutes are not good ones, so a sudden fault never becomes usual. A level with
    no good minutes behind it stays as it is, also over a restart. A pen's settled level never
    falls, or pigs that vanish one by one would not be missed.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        barn = context.barn
        self._tables = dict.fromkeys(barn.microphones, SOUND)
        self._tables |= {name: PEN for name, pen in barn.pens.items() if pen.camera}
        self._levels: dict[str, tuple[float, float]] = {}  # with the reset that each follows
        self._due_at: dict[str, float] = {}

    def reload(self) -> None:
        context = self._context
        saved = json.loads((context.store.read(Store.meta) or {}).get("usual_levels", "{}"))
        self._levels = {
            place: (level, reset_at)
            for place, (level, reset_at) in (saved | self._levels).items()
            if reset_at == context.facts.reset_at.get(place, 0)
        }
        self._due_at = {key: time for key, time in self._due_at.items() if key in self._levels}
        context.usual = {place: level for place, (level, _) in self._levels.items()}
        self.refresh()

    def refresh(self) -> None:
        context, before = self._context, dict(self._levels)
        due = [place for place in self._tables if context.uptime_s >= self._due_at.get(place, 0)]
        for place in due[:_PLACES_PER_TICK]:
            self._measure(place)
            self._due_at[place] = context.uptime_s + (HOUR if place in self._levels else MINUTE)
        if self._levels != before:
            context.store.add(Batch(meta={"usual_levels": json.dumps(self._levels)}))

    def _measure(self, place: str) -> None:
        context, table = self._context, self._tables[place]
        room = context.barn.room_of(place) if table is PEN else context.room_of(place)
        camera = context.barn.pens[place].camera if table is PEN else ""
        poor_view = context.alerts.get(Cause(AlertKind.POOR_VIEW, room, place, camera or ""))
        if poor_view or context.facts.is_empty(room, place):
            return
        reset_at, end = context.facts.reset_at.get(place, 0), minute_start(context.now)
        start = max(end - WINDOW_S, minute_start(reset_at) + MINUTE)

        def good_minutes(store: Store) -> Totals | None:
            return store.total(table, place, start, end, measures=[_MEASURE[table]], good_only=True)

        totals = context.store.read(good_minutes) or good_minutes(context.store.recent)
        if totals and totals.minutes >= _LEAST_MINUTES[table]:
            level = totals.value(_MEASURE[table]) or 0
            if table is PEN and totals.minutes >= _SETTLED_MINUTES:
                level = max(level, context.usual.get(place, 0))
            context.usual[place] = level
            self._levels[place] = (level, reset_at)
