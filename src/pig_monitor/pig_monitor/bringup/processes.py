"""The processes that hold a plan's nodes.

Each is a fork of the supervisor, made after it has imported the nodes. They then share the
libraries' memory, and start at once. So the supervisor must never start ROS or a thread of its
own. The idle threads that some libraries start as they load are not needed in a fork.
"""

import gc
import json
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

import psutil
from setproctitle import setproctitle

from pig_core.config.schema import Barn
from pig_core.config.updates import CONFIG_VARIABLE, FOLLOWED_VARIABLE
from pig_core.errors import InputError
from pig_monitor.bringup.plan import Plan, PlannedNode

_STOP_TIMEOUT_S = 15


class NodeProcess:
    """One process of nodes, with a pipe for its heartbeat and one for newer configs.

    `stopping` is the event that the stop signals set; the fork has its own copy of it.
    """

    _supervisors_ends: ClassVar[set[int]] = set()  # of every process's pipes

    def __init__(self, plan: Plan, nodes: Sequence[PlannedNode], stopping: threading.Event) -> None:
        self.nodes, self.name = nodes, ", ".join(node.executable for node in nodes)
        self._node_types = [node.load() for node in nodes]
        self._unsent = b""
        self._heartbeats, heartbeat_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        config_end, self._configs = os.pipe()
        os.set_blocking(self._configs, False)  # a frozen node must not hold up the rest
        self._supervisors_ends.update((self._heartbeats, self._configs))
        gc.freeze()  # or the collector would write to every object, and so copy its page
        self._process = multiprocessing.get_context("fork").Process(
            target=self._run, args=(plan, stopping, heartbeat_end, config_end), name=self.name
        )
        self._process.start()
        os.close(heartbeat_end)
        os.close(config_end)

    @property
    def exit_status(self) -> int | None:
        """None while it runs; negative if a signal ended it."""
        return self._process.exitcode

    def cpu_s(self) -> float:
        return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))

    def has_beaten(self) -> bool:
        """Whether a heartbeat has come since the last call."""
        with suppress(BlockingIOError):
            return bool(os.read(self._heartbeats, 4096))
        return False

    def configure(self, barn: Barn) -> None:
        """Queue a newer config, which `flush` sends."""
        self._unsent += barn.model_dump_json().encode() + b"\n"

    def flush(self) -> None:
        # A process that has died shows that by its exit status.
        with suppress(BlockingIOError, BrokenPipeError):
            if self._unsent:
                self._unsent = self._unsent[os.write(self._configs, self._unsent) :]

    def ask_to_stop(self) -> None:
        if self._process.pid and self._process.is_alive():
            self._process.terminate()
            os.kill(self._process.pid, signal.SIGCONT)  # a stopped process cannot handle SIGTERM

    def end(self, patience_s: float = 0) -> None:
        """Wait that long for it to exit, then kill it."""
        self._process.join(patience_s)
        self._process.kill()
        self._process.join(5)  # a driver can hold a process past SIGKILL
        for end in (self._heartbeats, self._configs):
            self._supervisors_ends.remove(end)
            os.close(end)

    def _run(self, plan: Plan, stopping: threading.Event, heartbeats: int, configs: int) -> None:
        from pig_core.ros.process import spin  # rclpy must load after the plan has set up DDS

        for end in self._supervisors_ends:  # or a killed supervisor's pipes would stay open
            os.close(end)
        setproctitle(f"{self.name} (pig-monitor)")
        os.environ[CONFIG_VARIABLE] = os.environ[FOLLOWED_VARIABLE] = str(plan.config or "")
        os.nice(min(node.niceness for node in self.nodes))  # before any thread, which inherits it
        newest: deque[bytes] = deque(maxlen=1)
        threading.Thread(
            target=newest.extend, args=(os.fdopen(configs, "rb"),), daemon=True
        ).start()

        def heartbeat() -> None:
            try:
                os.write(heartbeats, b".")
            except BlockingIOError:
                pass  # the supervisor is not reading, which is no reason to stop listening
            except BrokenPipeError:
                stopping.set()  # the supervisor was killed

        def new_config() -> Barn | None:
            line = newest.pop() if newest else b""
            return Barn.model_validate(json.loads(line)) if line.endswith(b"\n") else None

        try:
            spin(self._node_types, plan.barn, stopping, plan.ros_args, heartbeat, new_config)
        except InputError as error:
            raise SystemExit(f"error: {error}") from None


def stop_all(processes: Sequence[NodeProcess]) -> None:
    """Ask every process to save and exit, and kill those that do not."""
    for process in processes:
        process.ask_to_stop()
    deadline = time.monotonic() + _STOP_TIMEOUT_S
    for process in processes:
        process.end(max(0, deadline - time.monotonic()))
