"""The speed of the models on one CPU thread, beside their baselines."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import entry_points
from importlib.util import find_spec
from itertools import count, cycle, islice
from pathlib import Path

import cv2
import numpy as np

from pig_audio.classifier import Classifier
from pig_core.inference.session import OnnxSession
from pig_core.media.video import to_bgr, video_frames
from pig_monitor.bench import row
from pig_monitor.offline.analyze import Analyzer
from pig_vision.detector import Detector
from pig_vision.pipeline import CameraPipeline


def median_ms(*jobs: Callable[[], object], rounds: int) -> list[float]:
    """The jobs take turns, so that a busy moment slows them alike."""
    times = np.zeros((rounds, len(jobs)))
    for turn in times:
        for index, job in enumerate(jobs):
            began = time.perf_counter()
            job()
            turn[index] = 1000 * (time.perf_counter() - began)
    return list(np.median(times, axis=0))


def sound_speed(audio: Path) -> Iterator[str]:
    classifier = Classifier()
    with tempfile.TemporaryDirectory() as folder:
        baselines = entry_points(group="pig_monitor.baselines", name="unpruned_mnasnet")
        for entry in baselines if find_spec("torch") else ():  # a barn may have no PyTorch
            entry.load()(len(classifier.classes), path := Path(folder) / "unpruned.onnx")
            ours, whole = median_ms(classifier.model.warm_up, OnnxSession(path).warm_up, rounds=300)
            yield row(
                "The pruned classifier against the unpruned MnasNet",
                f"{ours:.2f} against {whole:.2f} ms: {whole / ours:.2f} times faster",
                "1.87",
            )
            break
    analyzer = Analyzer(1)
    (ms,) = median_ms(lambda: list(analyzer.analyze(str(audio))), rounds=5)
    speed = 1000 * analyzer.listened_s / ms
    yield row("The sound chain, with decoding", f"{speed:.0f} times real time", "300")


def posture_speed(stream: Path, peers: Sequence[Path]) -> Iterator[str]:
    """No stage is spared: each frame is detected in, and is stamped a second after the last.

    "With decoding" is that of the frame itself, and not of those that a camera sends in between.
    """
    cv2.setNumThreads(0)
    detector, seconds = Detector(), count()
    pipelines = [CameraPipeline(detector, {"pen": None}, reuse_for_s=0) for _ in range(2)]
    decoded = (to_bgr(frame) for _ in count() for _, frame in video_frames(stream))
    held = cycle(list(islice(decoded, 0, 300, 5)))
    sessions = [OnnxSession(peer) for peer in peers]
    ours, with_decoding, *theirs = median_ms(
        lambda: pipelines[0].process(next(held), next(seconds) / 2),
        lambda: pipelines[1].process(next(decoded), next(seconds) / 2),
        *(session.warm_up for session in sessions),
        rounds=150,
    )
    network = "int8" if detector.model.is_int8 else "float"
    yield row(
        f"A frame through all its stages ({network})",
        f"{ours:.1f} ms; {with_decoding:.1f} ms with decoding that one frame",
    )
    for session, ms in zip(sessions, theirs, strict=True):
        height, width = session.input_shape[2:]
        is_the_yardstick = "yolo11n" in session.path.name and (width, height) == (640, 384)
        yield row(
            f"The same against the bare network of {session.path.name}, at {width}x{height}",
            f"{ms:.1f} ms: ours is {ms / ours:.1f} times faster; "
            f"{ms / with_decoding:.1f} with that decoding",
            "4; 3.5" if is_the_yardstick else "",
        )
