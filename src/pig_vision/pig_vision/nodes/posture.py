from functools import partial

import cv2

from pig_core.config.hosts import is_main_host, is_read_here
from pig_core.config.schema import Barn
from pig_core.inference.reloading import ModelReloader
from pig_core.ros import topics
from pig_core.ros.channels import Channels
from pig_core.ros.diagnostics import as_caution
from pig_core.ros.node import BarnNode
from pig_core.ros.parameters import ThresholdParameters
from pig_core.ros.process import run_node
from pig_core.ros.qos import EVENTS
from pig_msgs.msg import Anomaly
from pig_vision.batching import LONGEST_WAIT_S, FrameBatcher, batch_size, load_detector
from pig_vision.nodes.channels import CameraChannel, Channel, Health, RobotChannel
from pig_vision.pipeline import CameraPipeline
from pig_vision.still_pigs_file import StillPigsFile

_SAVE_EVERY_S = 600


class PostureNode(BarnNode):
    """Finds, follows and counts the pigs of every camera."""

    runs_standalone = sends_pictures = True

    def __init__(self, barn: Barn) -> None:
        super().__init__("posture", barn)
        cv2.setNumThreads(0)  # waking a pool costs more than it saves on pictures this small
        load = partial(load_detector, barn)
        self._reloader = ModelReloader(barn, "posture", load, self.get_logger().info)
        self.detector = self._reloader.current
        self.batcher = FrameBatcher(self.detector)
        if batch_size(barn) > 1:
            self.every(LONGEST_WAIT_S, self.batcher.flush)
        described = {
            "score": "The least score of a pig. Lower finds more pigs, and more that are not."
        }
        self._threshold = ThresholdParameters(self, self.detector.info.thresholds, described, 0.01)
        self.anomalies = self.advertise(Anomaly, topics.ANOMALIES, EVENTS)
        self._channels = Channels(self, self._open_channel)
        self._still_pigs = StillPigsFile(barn.folder)
        self.reconfigure(barn)
        self.every(1, self._follow_model)
        self.every(_SAVE_EVERY_S, self._save_still_pigs)

    @property
    def model_name(self) -> str:
        return self.detector.model.name + self._threshold.note

    def reconfigure(self, barn: Barn) -> bool:
        self.batcher.flush()
        self.barn = barn
        settings = {
            name: CameraChannel.settings(barn, name)
            for name, camera in barn.cameras.items()
            if is_read_here(barn, camera)
        }
        if is_main_host(barn):
            settings |= barn.robots
        self._save_still_pigs()
        before = self._pipelines()
        self._channels.update(settings)
        if not self.is_standalone:
            now = self._pipelines().items()
            self._still_pigs.load({name: one for name, one in now if one is not before.get(name)})
        return True

    def _open_channel(self, name: str) -> Channel:
        return RobotChannel(self, name) if name in self.barn.robots else CameraChannel(self, name)

    def _follow_model(self) -> None:
        self._reloader.refresh()
        self.batcher.flush()  # with the model and the tracks that its frames were looked at for
        before, self.detector = self.detector, self._reloader.current
        if self._threshold.apply(self.detector.info.thresholds) or self.detector is not before:
            self.batcher.detector = self.detector
            for channel in self._channels:
                channel.pipeline.use(self.detector)

    def _pipelines(self) -> dict[str, CameraPipeline]:
        return {one.name: one.pipeline for one in self._channels if isinstance(one, CameraChannel)}

    def _save_still_pigs(self) -> None:
        if not self.is_standalone:
            self._still_pigs.save(self._pipelines())

    def stop(self) -> None:
        self._save_still_pigs()

    def health(self) -> Health:
        yield "model", as_caution(self._reloader.problem), self._reloader.figures()
        for channel in self._channels:
            yield from channel.health()


def main() -> None:
    run_node(PostureNode)
