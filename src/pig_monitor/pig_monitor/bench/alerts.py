"""`pig-monitor bench alerts`: the table in docs/alerts.md."""

from collections.abc import Iterator

from pig_core.constants import AlertKind
from pig_monitor.bench import row
from pig_monitor.simulation import pen_months
from pig_monitor.simulation.model_errors import SHIPPED
from pig_monitor.simulation.scenarios import SCENARIOS, measure

_MICROPHONES = 4
_COUGH_RUNS, _OTHER_COUGH_RUNS, _MONTHS, _BARNS = 500, 100, 6, 30
_FALLS = (AlertKind.LOW_ACTIVITY, AlertKind.LOW_FEEDING)
_MONTHS_OF_FALLS = 40  # one rare hot spell can open alerts in many pens, so these need more
_SEED = 2027  # no threshold may be chosen on this one


def alert_rows() -> Iterator[str]:
    rates: list[float] = []
    for name, scenario in SCENARIOS.items():
        runs = _OTHER_COUGH_RUNS if rates else _COUGH_RUNS
        false_alerts, caught = measure(scenario._replace(errors=SHIPPED), runs, seed=_SEED)
        rates.append(false_alerts)
        yield row(
            f"Simulated {name}",
            f"{false_alerts:.2f} false alerts a month, "
            f"{caught:.0%} caught within {scenario.within_h} h",
        )
    for kind in _FALLS:
        for all_at_once in (False, True):
            by_room = pen_months.halvings_caught(kind, _BARNS, SHIPPED, all_at_once, _SEED)
            shares = ", ".join(f"{share:.0%} {room}" for room, share in by_room.items())
            where = "all pens at once" if all_at_once else "one pen"
            yield row(f"Simulated {kind}, halved in {where}", f"caught within 24 h: {shares}")
    others = [kind for kind in pen_months.KINDS if kind not in _FALLS]
    by_kind = pen_months.false_alerts(_MONTHS_OF_FALLS, SHIPPED, _SEED, _FALLS)
    by_kind |= pen_months.false_alerts(_MONTHS, SHIPPED, _SEED, others)
    by_kind[AlertKind.COUGH_SURGE] = _MICROPHONES * rates[0]
    yield row(
        f"A simulated barn of {pen_months.PENS} pens and {_MICROPHONES} microphones",
        f"{sum(by_kind.values()):.2f} false alerts a month "
        f"({', '.join(f'{kind} {rate:.2f}' for kind, rate in by_kind.items())})",
    )
