"""Print whether a real barn is already running where this program's ROS arguments point."""

import sys
import time
from collections.abc import Sequence

import rclpy
from rclpy.executors import SingleThreadedExecutor

from pig_core.ros import topics
from pig_core.ros.process import init_ros
from pig_core.ros.qos import LATCHED
from pig_msgs.msg import BarnStatus

_DISCOVERY_S = 2.5


def live_barn_is_running(ros_args: Sequence[str]) -> bool:
    """Listen for a status that is not simulated, with the namespace and remaps of `ros_args`."""
    context = rclpy.Context()
    init_ros(ros_args, context)
    node = rclpy.create_node("probe", context=context)
    executor, simulated = SingleThreadedExecutor(context=context), []
    executor.add_node(node)
    node.create_subscription(
        BarnStatus, topics.STATUS, lambda status: simulated.append(status.simulated), LATCHED
    )
    deadline = time.monotonic() + _DISCOVERY_S
    while all(simulated) and time.monotonic() < deadline:
        executor.spin_once(timeout_sec=0.1)
    executor.shutdown()
    node.destroy_node()
    context.shutdown()
    return not all(simulated)


if __name__ == "__main__":
    print("live" if live_barn_is_running(sys.argv[1:]) else "none")
