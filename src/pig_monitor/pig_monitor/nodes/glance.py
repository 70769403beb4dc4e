"""One frame of a camera with its pigs, from subscriptions that last no longer than that."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from vision_msgs.msg import Detection2DArray

from pig_core.node import BarnNode, to_seconds
from pig_vision.detections import Detections
from pig_vision.nodes.messages import from_detections_message, from_image_message, image_source

_PATIENCE_S = 25


class Glance:
    def __init__(
        self, node: BarnNode, camera: str, use: Callable[[float, np.ndarray, Detections], None]
    ) -> None:
        self._node, self._use = node, use
        self._images: deque[Any] = deque(maxlen=8)
        self._detections: deque[Detection2DArray] = deque(maxlen=2)
        self._ends_at = time.monotonic() + _PATIENCE_S
        kind, topic, qos = image_source(node.barn, camera)
        self._subscriptions = [
            node.listen(kind, topic, lambda image: self._add(self._images, image), qos),
            node.listen(
                Detection2DArray,
                f"barn/{camera}/detections",
                lambda pigs: self._add(self._detections, pigs),
                qos,
            ),
        ]

    def finished(self) -> bool:
        """Ask until it says so: that is when it unsubscribes."""
        if time.monotonic() < self._ends_at:
            return False
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        return True

    def _add(self, queue: deque[Any], message: Any) -> None:
        queue.append(message)
        for image in self._images:
            for pigs in self._detections:
                if self._ends_at and image.header.stamp == pigs.header.stamp:
                    self._ends_at = 0
                    taken = to_seconds(image.header.stamp) or self._node.now()
                    self._use(taken, from_image_message(image), from_detections_message(pigs))
