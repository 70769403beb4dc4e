import array
from functools import partial

from audio_common_msgs.msg import AudioData, AudioDataStamped, AudioInfo

from pig_audio.capture import RATE, capture
from pig_core.config.schema import Barn, Microphone
from pig_core.media.reconnecting import ReconnectingReader
from pig_core.ros import topics
from pig_core.ros.diagnostics import Meter
from pig_core.ros.process import run_node
from pig_core.ros.qos import EVENTS, LATCHED
from pig_core.ros.source_node import Reading, SourceNode

_INFO = AudioInfo(
    channels=1, sample_rate=RATE, sample_format="S16LE", bitrate=16 * RATE, coding_format="wave"
)


class MicrophoneNode(SourceNode):
    """Publishes every microphone as 16 kHz mono PCM."""

    def __init__(self, barn: Barn) -> None:
        super().__init__("microphone", barn)

    def sensors(self) -> dict[str, Microphone]:
        return self.barn.microphones

    def open_sensor(self, name: str) -> Reading:
        info = self.advertise(AudioInfo, topics.audio_info(topics.audio(name)), LATCHED)
        info.publish(_INFO)
        self.every(5, partial(info.publish, _INFO))  # as audio_capture does
        audio = self.advertise(AudioDataStamped, topics.audio(name), EVENTS)
        microphone, seed = self.sensors()[name], list(self.sensors()).index(name)

        def read(reader: ReconnectingReader, meter: Meter) -> None:
            for stamp_s, samples in capture(microphone, self.now, reader.stopping, seed):
                # Humble checks `bytes` element by element, and an array not at all.
                block = AudioData(data=array.array("B", samples.tobytes()))
                audio.publish(AudioDataStamped(header=self.raw_header(stamp_s, name), audio=block))
                meter.tick()
                reader.delivered()

        return self.start_reading(name, read, audio)


def main() -> None:
    run_node(MicrophoneNode)
