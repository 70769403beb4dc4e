"""Leaving out the time in which a recorded microphone was deaf or drowned, as a live barn does."""

from collections import defaultdict

from pig_core.measures import Tally
from pig_monitor.aggregation.minutes import ClassifiedSound
from pig_monitor.aggregation.usual_levels import WINDOW_S
from pig_monitor.alerts.hearing import Hearing
from pig_monitor.clock import HOUR, minute_start
from pig_monitor.offline.measuring import Measured
from pig_monitor.store.database import Store
from pig_monitor.store.minute_tables import SOUND

_LEAST_FOR_USUAL_S = HOUR  # a few short files may each be from another recorder


class Listening:
    """Give it each microphone's recordings in order, and store each before the next."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._hearing: dict[str, Hearing] = defaultdict(Hearing)

    def keep_audible(self, result: Measured) -> None:
        """Add the rows that count to `result.rows`, and note why the others do not."""
        hearing = self._hearing[result.track.sensor]
        floor_sum, listened_s = self._floor_before(result.track.sensor, result.track.start)
        for heard, rows in result.heard:
            if isinstance(heard, ClassifiedSound):
                hearing.sound(heard.duration_s, heard.is_pig)
                result.rows += [] if hearing.is_drowned else rows
                continue
            usual = floor_sum / listened_s if listened_s >= _LEAST_FOR_USUAL_S else heard.floor_db
            if fault := hearing.span(heard.duration_s, heard.level_db, heard.floor_db - usual):
                result.unusable.add(fault)
            else:
                result.rows += rows
                floor_sum += heard.floor_db * heard.duration_s
                listened_s += heard.duration_s

    def _floor_before(self, microphone: str, time: float) -> Tally:
        end = minute_start(time)
        totals = self._store.total(SOUND, microphone, end - WINDOW_S, end, measures=["floor"])
        return totals.measures.get("floor", Tally(0, 0)) if totals else Tally(0, 0)
