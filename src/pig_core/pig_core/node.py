"""What every barn node does alike: start, stop, guard its inputs and report its health."""

import argparse
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import ValidationError
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from std_msgs.msg import Header

from pig_core.config import Barn, Camera, Microphone
from pig_core.config_file import load_barn
from pig_core.errors import InputError
from pig_core.hosts import is_read_here, this_host
from pig_core.meter import Meter
from pig_core.network import remove_dead_segments, use_network
from pig_core.sources import Reader, SourceKind

EVENTS = QoSProfile(depth=600)  # a minute of audio blocks
NEWEST = QoSProfile(depth=1)
# A best-effort subscriber matches any driver's publisher.
ANY_DRIVER = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# Audio and image messages have no flag, so their frame_id says that they are not real.
_SIMULATED_FRAME = "simulated/"
_STALE_S = 5.0


def to_stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(max(seconds, 0) * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def to_seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def header(seconds: float, frame_id: str) -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame_id)


def expect_within(name: str, value: float, low: float, high: float) -> float:
    if not (math.isfinite(value) and low <= value <= high):
        raise InputError(f"{name} is {value}, outside {low} to {high}")
    return value


class BarnNode(Node):
    """A node that serves all sensors of its kind."""

    open_to_lan = False  # true for the one node that `network: robots` lets out

    def __init__(self, name: str, barn: Barn) -> None:
        super().__init__(name)
        self.barn, self.simulated = barn, barn.simulated
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._warned_at: dict[str, float] = {}
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1, self._publish_diagnostics)

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """On the steady clock: a timer on ROS time stops when the wall clock steps back."""
        self.create_timer(seconds, callback, clock=self._steady_clock)

    def warn_throttled(self, key: str, text: str) -> None:
        if time.monotonic() - self._warned_at.get(key, -math.inf) > 30:
            self._warned_at[key] = time.monotonic()
            self.get_logger().warning(text)

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile
    ) -> Any:
        """Subscribe. A malformed message is dropped, and so is one from the other kind of barn."""

        def guarded(message: Any) -> None:
            frame_id = message.header.frame_id if hasattr(message, "header") else ""
            try:
                if getattr(message, "simulated", self.simulated) != self.simulated or (
                    frame_id.startswith(_SIMULATED_FRAME) and not self.simulated
                ):
                    raise InputError("a simulated barn and a real one share this namespace")
                callback(message)
            except (InputError, ValidationError) as error:
                self.warn_throttled(topic, f"dropped a message on {topic}: {error}")

        return self.create_subscription(kind, topic, guarded, qos)

    def raw_header(self, seconds: float, sensor: str) -> Header:
        return header(seconds, _SIMULATED_FRAME * self.simulated + sensor)

    def health(self) -> Iterator[tuple[str, str | None, dict[str, str]]]:
        """For /diagnostics: each part's name, its problem if it has one, and its figures."""
        yield from ()

    def stop(self) -> None:
        """Finish what is under way; the node can still publish."""

    def _publish_diagnostics(self) -> None:
        statuses = [
            DiagnosticStatus(
                level=DiagnosticStatus.ERROR if problem else DiagnosticStatus.OK,
                name=f"{self.get_fully_qualified_name()}: {part}",
                message=problem or "ok",
                hardware_id=this_host(),
                values=[KeyValue(key=key, value=value) for key, value in figures.items()],
            )
            for part, problem, figures in self.health()
        ]
        if statuses:
            self._diagnostics.publish(
                DiagnosticArray(header=header(self.now(), ""), status=statuses)
            )


def staleness(meter: Meter, period_s: float = 0) -> str | None:
    return "no data" if meter.age_s > _STALE_S + period_s else None


class SourceNode(BarnNode):
    """Reads each of its sensors on a thread of its own, so that one that hangs stops no other."""

    def __init__(self, name: str, barn: Barn) -> None:
        super().__init__(name, barn)
        self._readers: dict[str, Reader] = {}
        self.meters: dict[str, Meter] = {}

    def own(self, sensors: dict[str, Microphone] | dict[str, Camera]) -> list[str]:
        return [
            name
            for name, sensor in sensors.items()
            if is_read_here(self.barn, sensor) and sensor.kind is not SourceKind.TOPIC
        ]

    def start_reading(self, sensor: str, read: Callable[[Reader], None], publisher: Any) -> None:
        def report(problem: str | None) -> None:
            if problem is None:
                self.get_logger().info(f"{sensor} is back")
            else:
                self.get_logger().warning(
                    f"{sensor}: {problem}. Still trying. To see a barn with no sensors, "
                    "launch with demo:=true or run `pig-monitor run --demo`."
                )

        def read_once_heard(reader: Reader) -> None:
            # A recording can wait for the next node to start, and lose nothing.
            for _ in range(100 if self.simulated else 0):
                if publisher.get_subscription_count() or reader.stopping.wait(0.1):
                    break
            read(reader)

        self.meters[sensor] = Meter()
        self._readers[sensor] = Reader(sensor, read_once_heard, report)
        self._readers[sensor].start()

    def health(self) -> Iterator[tuple[str, str | None, dict[str, str]]]:
        for name, reader in self._readers.items():
            if reader.crash:
                raise reader.crash
            period_s = 1 / self.barn.cameras[name].fps if name in self.barn.cameras else 0
            meter = self.meters[name]
            yield name, reader.problem or staleness(meter, period_s), meter.figures()

    def stop(self) -> None:
        for reader in self._readers.values():
            reader.stopping.set()
        deadline = time.monotonic() + 3
        for reader in self._readers.values():
            reader.join(max(0, deadline - time.monotonic()))


def stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def spin(
    node_types: Sequence[Any],
    barn: Barn,
    stopping: threading.Event,
    ros_args: Sequence[str] = (),
    duration_s: float | None = None,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Run the nodes in this process until a signal or the duration ends it. `check` may raise."""
    use_network(barn.network == "open" or any(kind.open_to_lan for kind in node_types))
    remove_dead_segments()
    # rclpy's own handlers would shut the context down before the nodes have flushed.
    rclpy.init(args=list(ros_args), signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as cleanup:
        cleanup.callback(rclpy.shutdown)
        executor = SingleThreadedExecutor()
        nodes: list[BarnNode] = []
        for node_type in node_types:
            nodes.append(node_type(barn))
            executor.add_node(nodes[-1])
            cleanup.callback(nodes[-1].destroy_node)
            cleanup.callback(nodes[-1].stop)
        cleanup.callback(executor.shutdown)
        deadline = time.monotonic() + (math.inf if duration_s is None else duration_s)
        while not stopping.is_set() and time.monotonic() < deadline:
            executor.spin_once(timeout_sec=0.2)
            check()
        # Python restores the default handlers as it exits, and launch repeats a terminal's Ctrl-C.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def run_node(node_type: Any) -> None:
    """The config is an argument, not a parameter: it sets the network before ROS starts."""
    stopping = stop_on_signals()
    parser = argparse.ArgumentParser(description=node_type.__doc__)
    parser.add_argument("config", type=Path, help="the barn's YAML file")
    config = parser.parse_args(remove_ros_args(sys.argv)[1:]).config
    try:
        spin([node_type], load_barn(config), stopping, sys.argv)
    except InputError as error:
        sys.exit(f"error: {error}")
