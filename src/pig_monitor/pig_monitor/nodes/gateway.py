from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from visualization_msgs.msg import MarkerArray

from pig_core.config import Barn
from pig_core.node import LATCHED, BarnNode, run_node
from pig_monitor.nodes.topics import INSIDE, PUBLIC
from pig_msgs.msg import AlertArray, BarnStatus
from pig_msgs.srv import MarkAlert


class GatewayNode(BarnNode):
    """For `network: robots`: the one node on the LAN. It passes on no sound and no picture."""

    open_to_lan = True

    def __init__(self, barn: Barn) -> None:
        super().__init__("gateway", barn)
        for kind, name in (
            (BarnStatus, "status"),
            (AlertArray, "alerts"),
            (MarkerArray, "markers"),
        ):
            publisher = self.create_publisher(kind, f"{PUBLIC}/{name}", LATCHED)
            self.listen(kind, f"{INSIDE}/{name}", publisher.publish, LATCHED)
        group = ReentrantCallbackGroup()  # the answer must get in while the request waits
        self._visited = self.create_client(MarkAlert, f"{INSIDE}/visited", callback_group=group)
        self.create_service(MarkAlert, f"{PUBLIC}/visited", self._on_visited, callback_group=group)

    async def _on_visited(self, request: Any, response: Any) -> Any:
        if not self._visited.service_is_ready():
            response.message = "the aggregator is not running"
            return response
        return await self._visited.call_async(request)


def main() -> None:
    run_node(GatewayNode)
