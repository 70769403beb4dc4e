"""Running figures for /diagnostics."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

_STALE_S = 5.0


class Caution(str):
    """A problem that was worked around. /diagnostics shows it as a warning, not as an error."""


class Meter:
    """How often something happens, how long ago it last did, and how long it takes."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=30)
        self._latency_s = 0.0
        self.count = 0
        self.dropped = 0

    def tick(self) -> None:
        self._times.append(time.monotonic())
        self.count += 1

    @contextmanager
    def timing(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.took(began)

    def took(self, began: float) -> None:
        """Count something that began at that monotonic time, and has just ended."""
        self.tick()
        self._latency_s += (self._times[-1] - began - self._latency_s) / min(self.count, 10)

    @property
    def age_s(self) -> float:
        return time.monotonic() - self._times[-1] if self._times else float("inf")

    def figures(self) -> dict[str, str]:
        times = list(self._times)
        rate = (len(times) - 1) / max(time.monotonic() - times[0], 1e-6) if times else 0
        figures = {
            "rate_hz": f"{rate:.2f}",
            "age_s": f"{self.age_s:.1f}",
            "count": str(self.count),
            "dropped": str(self.dropped),
        }
        return (
            {**figures, "latency_ms": f"{1000 * self._latency_s:.1f}"}
            if self._latency_s
            else figures
        )


def as_caution(problem: str | None) -> Caution | None:
    return Caution(problem) if problem else None


def staleness(meter: Meter, period_s: float = 0) -> str | None:
    return "no data" if meter.age_s > _STALE_S + period_s else None
