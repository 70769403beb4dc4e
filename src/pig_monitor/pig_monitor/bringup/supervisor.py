"""Keep a plan's nodes running. The launch file, the service and `pig-monitor run` all use this."""

import logging
import math
import threading
import time
from collections.abc import Sequence

from pig_core.errors import InputError
from pig_monitor.bringup.plan import Plan, PlannedNode
from pig_monitor.bringup.processes import NodeProcess, stop_all
from pig_monitor.bringup.service import notify_systemd
from pig_monitor.bringup.watcher import ConfigWatcher

HUNG_AFTER_S = 30.0
_RESPAWN_DELAY_S = 2.0
_LONGEST_START_S = 30 * 60  # a first TensorRT build can take ten minutes
_TICK_S = 0.25

_log = logging.getLogger(__name__)


class _Child(NodeProcess):
    """A process, and when it last showed life."""

    def __init__(
        self, plan: Plan, nodes: Sequence[PlannedNode], stopping: threading.Event, now: float
    ) -> None:
        super().__init__(plan, nodes, stopping)
        self.is_ready = False
        self._started_at = self._alive_at = now
        self._cpu_s = 0.0

    def problem(self, now: float) -> str | None:
        """Why this process has to be replaced, if it has."""
        if self.exit_status is not None:
            return f"{self.name} crashed or was stopped (exit status {self.exit_status})"
        if self.has_beaten():
            self.is_ready, self._alive_at = True, now
        # Loading a model gives no heartbeat, so until the first one CPU use counts as life.
        is_starting = not self.is_ready and now - self._started_at < _LONGEST_START_S
        if is_starting and (cpu_s := self.cpu_s()) > self._cpu_s + 0.5:
            self._cpu_s, self._alive_at = cpu_s, now
        if now - self._alive_at > HUNG_AFTER_S:
            return f"{self.name} has hung for {HUNG_AFTER_S:.0f} s"
        return None


def shared_processes(nodes: Sequence[PlannedNode]) -> list[list[PlannedNode]]:
    """Group nodes into the fewest processes. A process has one priority and one DDS profile."""
    groups: dict[tuple[bool, bool], list[PlannedNode]] = {}
    for node in nodes:
        groups.setdefault((node.niceness > 0, node.executable == "gateway"), []).append(node)
    return list(groups.values())


def supervise(
    plan: Plan, stopping: threading.Event, respawn: bool, duration_s: float | None = None
) -> None:
    """Run the nodes until `stopping` is set, or until they have all been up for `duration_s`.

    With `respawn`, each node has its own process, which is replaced if it exits or hangs.
    Without, the nodes share processes, and the first failure raises InputError.
    A change to the plan's file is passed on to the nodes, and starts any more that it needs.
    """

    def due_at_once(nodes: Sequence[PlannedNode]) -> list[tuple[float, Sequence[PlannedNode]]]:
        groups = [[node] for node in nodes] if respawn else shared_processes(nodes)
        return [(0.0, group) for group in groups]

    for node in plan.nodes:  # before the first fork, so that all share what each imports
        node.load()
    due = due_at_once(plan.nodes)  # when to start which nodes
    watcher = ConfigWatcher(plan)
    children: list[_Child] = []
    # Counted in ticks and not read from a clock: after Ctrl-Z and `fg`, no node has hung.
    now, deadline = 0.0, math.inf
    try:
        while not stopping.is_set() and time.monotonic() < deadline:
            if watcher.poll():
                due[:0] = due_at_once([one for one in watcher.plan.nodes if one not in plan.nodes])
                plan = watcher.plan
                for child in children:
                    child.configure(plan.barn)
            while due and due[0][0] <= now:
                children.append(_Child(plan, due.pop(0)[1], stopping, now))
            for child in children[:]:
                child.flush()
                if (problem := child.problem(now)) and not stopping.is_set():
                    children.remove(child)
                    child.end()
                    if not respawn:
                        raise InputError(problem)
                    _log.error("%s; restarting it", problem)
                    due.append((now + _RESPAWN_DELAY_S, child.nodes))
            if duration_s is not None and all(child.is_ready for child in children):
                deadline = min(deadline, time.monotonic() + duration_s)
            notify_systemd("READY=1\nWATCHDOG=1")
            time.sleep(_TICK_S)
            now += _TICK_S
    finally:
        stop_all(children)
    for child in children:
        if (child.exit_status or 0) > 0 and not respawn:
            raise InputError(f"{child.name} failed while stopping")
