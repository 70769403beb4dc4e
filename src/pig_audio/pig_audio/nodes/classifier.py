from collections.abc import Iterator
from functools import partial

from pig_audio.classifier import Classifier
from pig_audio.listener import SpanLedger
from pig_audio.nodes.messages import segment_samples
from pig_core.config import Barn
from pig_core.hosts import is_read_here
from pig_core.labels import sound_kind
from pig_core.meter import Meter
from pig_core.model_slot import ModelSlot
from pig_core.node import EVENTS, BarnNode, run_node, to_seconds
from pig_msgs.msg import Anomaly, Listening, SoundEvent, SoundSegment


class ClassifierNode(BarnNode):
    """Names every sound, and vouches for the spans whose sounds it has all named."""

    def __init__(self, barn: Barn) -> None:
        super().__init__("classifier", barn)
        self._slot = ModelSlot(barn, "sound", Classifier, self.get_logger().info)
        self.every(1, self._slot.refresh)
        self._meter = Meter()
        self._anomalies = self.create_publisher(Anomaly, "barn/anomalies", EVENTS)
        self._sounds, self._listening = {}, {}
        self._ledgers: dict[str, SpanLedger[Listening]] = {}
        for name, microphone in barn.microphones.items():
            if is_read_here(barn, microphone):
                self._ledgers[name] = SpanLedger()
                self._sounds[name] = self.create_publisher(
                    SoundEvent, f"barn/{name}/sounds", EVENTS
                )
                self._listening[name] = self.create_publisher(
                    Listening, f"barn/{name}/listening", EVENTS
                )
                self.listen(
                    SoundSegment, f"barn/{name}/segments", partial(self._on_segment, name), EVENTS
                )
                self.listen(Listening, f"barn/{name}/scanned", partial(self._on_span, name), EVENTS)

    def _on_segment(self, name: str, segment: SoundSegment) -> None:
        classifier = self._slot.current
        with self._meter.timing():
            verdict = classifier.classify(segment_samples(segment))
        shared = {
            "header": segment.header,
            "duration_s": segment.duration_s,
            "room": self.barn.microphones[name].room,
            "label": verdict.label,
            "score": verdict.score,
            "simulated": self.simulated,
        }
        scores = {"classes": list(verdict.scores), "scores": list(verdict.scores.values())}
        self._sounds[name].publish(SoundEvent(model=classifier.model.name, **scores, **shared))
        if (kind := sound_kind(verdict.label)) in (Anomaly.COUGH, Anomaly.SCREAM):
            self._anomalies.publish(Anomaly(kind=kind, sensor=name, **shared))
        self._pass_on(name, self._ledgers[name].add_sound(to_seconds(segment.header.stamp)))

    def _on_span(self, name: str, span: Listening) -> None:
        start_s = to_seconds(span.header.stamp)
        end_s = start_s + span.duration_s
        self._pass_on(name, self._ledgers[name].add_span(start_s, end_s, span.sounds, span))

    def _pass_on(self, name: str, spans: list[Listening]) -> None:
        for span in spans:
            span.classes, span.model = self._slot.current.classes, self._slot.current.model.name
            self._listening[name].publish(span)

    def health(self) -> Iterator[tuple[str, str | None, dict[str, str]]]:
        yield "model", self._slot.problem, self._meter.figures() | self._slot.figures()


def main() -> None:
    run_node(ClassifierNode)
