"""The nodes of one process, kept in step with a config that changes."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from pig_core.config.hosts import is_main_host
from pig_core.config.schema import Barn
from pig_core.config.updates import with_layout
from pig_core.errors import InputError
from pig_core.ros import topics
from pig_core.ros.node import BarnNode
from pig_core.ros.qos import LATCHED
from pig_core.ros.spinning import run_ready_callbacks

_MANY_SUBSCRIPTIONS = 30
_LONGEST_GATHER_S = 0.1


class NodeGroup:
    """A node that cannot take a new config in place is built anew."""

    def __init__(self, barn: Barn) -> None:
        self.nodes: list[BarnNode] = []
        self._executor = SingleThreadedExecutor()
        self._own = self._barn = barn  # as this box's file has it, and as the nodes have it
        self._layout = self._applied_layout = ""

    def start(self, node_types: Sequence[Any]) -> None:
        for node_type in node_types:
            self.nodes.append(self._build(node_type, len(self.nodes)))
        self._attach()

    def spin_once(self, timeout_s: float) -> None:
        if not self._gather_s:
            self._executor.spin_once(timeout_sec=timeout_s)
        elif not run_ready_callbacks(self._executor):
            time.sleep(self._gather_s)

    def update(self, own: Barn | None) -> None:
        """Apply this box's new config, if there is one, and the main host's latest layout."""
        if own is None and self._layout == self._applied_layout:
            return
        self._own, self._applied_layout = own or self._own, self._layout
        try:
            barn = with_layout(self._own, self._layout) if self._layout else self._own
        except InputError as error:
            self.nodes[0].warn_throttled(topics.LAYOUT, f"ignored {topics.LAYOUT}: {error}")
            return
        if barn == self._barn:
            return
        self._barn = barn
        # An executor remembers callbacks that were ready, of subscriptions that may now go.
        self._detach()
        for index, node in enumerate(self.nodes[:]):
            if not node.reconfigure(barn):
                _destroy(self.nodes.pop(index))
                self.nodes.insert(index, self._build(type(node), index))
        self._attach()

    def stop(self) -> None:
        """Stop every node, the last first, also when one of them raises."""
        with ExitStack() as cleanup:
            for node in self.nodes:
                cleanup.callback(_destroy, node)
            self._executor.shutdown()

    def _build(self, node_type: Any, index: int) -> BarnNode:
        node: BarnNode = node_type(self._barn)
        if index == 0 and not is_main_host(self._barn):
            node.listen(String, topics.LAYOUT, self._on_layout, LATCHED)
        return node

    def _attach(self) -> None:
        self._gather_s = 0.0
        if sum(1 for node in self.nodes for _ in node.subscriptions) > _MANY_SUBSCRIPTIONS:
            # Only a camera's newest frame is kept, so the moment is much shorter than its period.
            rates = [one.fps for one in self._barn.cameras.values()]
            rates += [one.fps for one in self._barn.robots.values()]
            self._gather_s = min(_LONGEST_GATHER_S, 0.25 / max(rates, default=1))
        for node in self.nodes:
            self._executor.add_node(node)

    def _detach(self) -> None:
        for node in self.nodes:
            self._executor.remove_node(node)
        self._executor.shutdown()
        self._executor = SingleThreadedExecutor()

    def _on_layout(self, message: String) -> None:
        self._layout = message.data


def _destroy(node: BarnNode) -> None:
    try:
        node.stop()
    finally:
        node.destroy_node()
