"""The table of trend rules: each watches one measure for one change."""

import math
from dataclasses import dataclass
from functools import cached_property

from pig_core.config.schema import Barn, Sensitivity
from pig_core.constants import AlertKind
from pig_core.measures import MEASURES
from pig_monitor.alerts.cusum import THRESHOLDS
from pig_monitor.alerts.tracker import BaselineTracker
from pig_monitor.store.minute_tables import PEN, SOUND, MinuteTable


@dataclass(frozen=True)
class TrendRule:
    kind: str
    measure: str
    ratio: float  # the change to look for: above one a rise, below one a fall
    least: float  # a lower usual value counts as this one
    words: str
    form: str = ".1%"  # of its figures
    # Times the sensitivity's threshold. A barn has many more pens than microphones, so each
    # pen's rule must be far surer.
    strictness: float = 2.5
    severe_from: float = math.inf  # times the usual
    limited: bool = False  # barn.yaml's cough limit applies while it learns
    of_shares: bool = True  # else its figures spread as counts do; see baseline.py
    zone: str = ""  # it runs only where this zone is drawn
    by_pixels: bool = False  # no model measures it, and fewer pigs give less of it
    sign_of_illness: bool = False  # a cough surge in the room adds weight to its evidence
    only_in_heat: bool = False  # it opens an alert only in a room that is measured to be hot

    @cached_property
    def table(self) -> MinuteTable:
        return SOUND if MEASURES[self.measure] in SOUND.shown else PEN

    @cached_property
    def to_count(self) -> int:
        """The tracker judges counts, so a share is taken in small parts."""
        if self.table is SOUND:
            return 1
        return 10_000 if self.of_shares else 1000

    def tracker(self, sensitivity: Sensitivity = "normal") -> BaselineTracker:
        threshold = self.strictness * THRESHOLDS[sensitivity]
        return BaselineTracker(self.ratio, self.least * self.to_count, threshold, self.of_shares)

    def spoken(self, count: float) -> str:
        return format(count / self.to_count, self.form)

    def applies(self, barn: Barn, pen: str) -> bool:
        """Whether the pen has what this rule needs."""
        if self.only_in_heat:
            return barn.rooms[barn.room_of(pen)].temperature_topic is not None
        return not self.zone or getattr(barn.pens[pen].zones, self.zone) is not None


_SHARE = "In {place}, {value} of the pigs were "
_OVERLAP = "The lying pigs of {place} overlapped by {value}"
_NEXT_TO_NOTHING = 0.0001  # a higher floor would make every quiet night look like a fall
TREND_RULES = (
    TrendRule(
        AlertKind.COUGH_SURGE,
        "coughs",
        2.75,  # a threefold rise, as it reads when the model takes some grunts for coughs
        4,
        "Coughing in {place} was {value} an hour",
        ".0f",
        strictness=1.2,
        severe_from=6,
        limited=True,
        of_shares=False,
    ),
    TrendRule(
        AlertKind.LOW_ACTIVITY,
        "activity",
        0.5,
        _NEXT_TO_NOTHING,
        "Activity in {place} was {value}",
        by_pixels=True,
        sign_of_illness=True,
    ),
    TrendRule(
        AlertKind.LOW_FEEDING,
        "at_feeder",
        0.53,  # a halving, as it reads when the model takes some lying pigs for upright
        _NEXT_TO_NOTHING,
        _SHARE + "at the feeder",
        strictness=2,
        zone="feeder",
        sign_of_illness=True,
    ),
    TrendRule(
        AlertKind.DRINKER_CROWDED, "at_drinker", 3, 0.02, _SHARE + "at the drinker", zone="drinker"
    ),
    TrendRule(
        AlertKind.DRINKER_DESERTED,
        "at_drinker",
        0.25,
        _NEXT_TO_NOTHING,
        _SHARE + "at the drinker",
        zone="drinker",
    ),
    TrendRule(
        AlertKind.HUDDLING,
        "huddling",
        2,
        0.1,
        _OVERLAP,
        strictness=3.5,
        sign_of_illness=True,
    ),
    TrendRule(
        AlertKind.SPREAD_OUT,
        "huddling",
        0.4,
        _NEXT_TO_NOTHING,
        _OVERLAP,
        only_in_heat=True,
    ),
    TrendRule(AlertKind.SITTING_RISE, "sitting", 3, 0.02, _SHARE + "sitting", ".0%"),
    TrendRule(AlertKind.MOUNTING_RISE, "mounting", 3, 0.004, _SHARE + "mounting", ".0%"),
)
RULE_OF = {rule.kind: rule for rule in TREND_RULES}
# Postures stand in for activity until that is learnt, and where a camera is too slow for it.
STAND_INS: dict[str, TrendRule] = {
    AlertKind.LOW_ACTIVITY: TrendRule(
        AlertKind.LOW_ACTIVITY,
        "not_lying",
        0.45,
        0.001,
        _SHARE + "up",
        ".0%",
        of_shares=False,
        sign_of_illness=True,
    )
}
