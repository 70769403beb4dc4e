"""A node's subscription to one sensor's sound or pictures."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from pig_core.media.reconnecting import describe
from pig_core.media.timing import StampCorrector
from pig_core.ros.diagnostics import Meter, as_caution, staleness
from pig_core.ros.node import BarnNode

_RECENT_CHECKS = 30  # of one a second
_DROPPED_SHARE = 0.2


class SensorInput:
    """Keeps one sensor's faults from the others, corrects its stamps and says why it is silent."""

    def __init__(self, node: BarnNode, name: str, is_foreign: bool) -> None:
        """`is_foreign` says that the data comes from another driver than the barn's own."""
        self._node, self._name, self.is_foreign = node, name, is_foreign
        self.meter = Meter()
        self._corrector = StampCorrector()
        self._subscriptions: list[tuple[type, str, QoSProfile]] = []
        self._counts: deque[tuple[int, int]] = deque(maxlen=_RECENT_CHECKS)  # analysed, dropped
        self._refusal: tuple[int, str] | None = None  # the meter's count at the time, and why

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile
    ) -> None:
        """The first topic is taken to be the one with the data."""

        self._subscriptions.append((kind, topic, qos))
        self._node.listen(kind, topic, self.guarded(callback), qos)

    def guarded(self, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        """The callback, with whatever it raises noted as this sensor's fault and not raised."""

        def call(argument: Any) -> None:
            try:
                callback(argument)
            except Exception as error:
                # A model's input has a fixed shape, so its failure is the machine's and not the
                # sensor's. The node then ends, and its restart may bring the GPU back.
                if type(error).__module__.startswith("onnxruntime"):
                    raise
                self._refusal = (self.meter.count, why := describe(error))
                topic = self._subscriptions[0][1]
                self._node.warn_throttled(topic, f"dropped a message on {topic}: {why}")

        return call

    def time_of(self, stamp_s: float, arrival_s: float, duration_s: float = 0.0) -> float:
        # On simulated time the clock reads 0 until the first /clock message.
        if self.is_foreign and arrival_s:
            return self._corrector.correct(stamp_s, arrival_s, duration_s)
        return stamp_s or arrival_s

    def health(
        self, figures: dict[str, str], period_s: float = 0, waiting_for: str | None = None
    ) -> Iterator[tuple[str, str | None, dict[str, str]]]:
        problem, dropping = staleness(self.meter, period_s), self._dropping()
        if problem and (reason := self._refused() or waiting_for or self._mismatch()):
            problem = f"{problem}: {reason}"
        elif not problem:
            problem = as_caution(self._corrector.problem or dropping)
        yield self._name, problem, self.meter.figures() | figures

    def _dropping(self) -> str | None:
        self._counts.append((self.meter.count, self.meter.dropped))
        analysed, dropped = (
            now - then for now, then in zip(self._counts[-1], self._counts[0], strict=True)
        )
        if dropped > max(2, _DROPPED_SHARE * (analysed + dropped)):
            return f"{dropped} of the last {analysed + dropped} messages were dropped"
        return None

    def _refused(self) -> str | None:
        if self._refusal and self._refusal[0] == self.meter.count:
            return self._refusal[1]
        return None

    def _mismatch(self) -> str | None:
        """Why another driver's messages cannot reach this node, if the graph shows it."""
        if not self.is_foreign:
            return None
        kind, topic, qos = self._subscriptions[0]
        publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
        if not publishers:
            return f"nothing publishes {topic}"
        if not publishers[0].topic_type.endswith(f"/{kind.__name__}"):
            return f"{topic} is a {publishers[0].topic_type}; expected {kind.__name__}"
        offered = publishers[0].qos_profile.reliability
        if offered == ReliabilityPolicy.BEST_EFFORT != qos.reliability:
            return f"{topic} is best-effort; sound must be published reliably"
        return None
