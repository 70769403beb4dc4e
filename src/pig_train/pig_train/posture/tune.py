"""Fine-tuning the shipped detector on a barn's own frames."""

from collections.abc import Sequence
from pathlib import Path

from pig_core.errors import InputError
from pig_core.images import read_image
from pig_core.labels import POSTURES
from pig_train.exchange import WHOLE_PICTURE
from pig_train.posture import data, train
from pig_train.posture.network import load_network
from pig_vision.detector import SHIPPED_MODEL, Detector


def is_crop(frame: data.Frame) -> bool:
    return frame.boxes.tolist() == [list(WHOLE_PICTURE)]


def tune(labelled: Sequence[data.Frame], steps: int, out: Path) -> None:
    frames = [frame for frame in labelled if not is_crop(frame)]
    crops = [
        data.Crop(read_image(one.path), one.labels[0], one.scene)
        for one in labelled
        if is_crop(one)
    ]
    labels = [label for frame in frames for label in frame.labels]
    if not labels:
        raise InputError("no whole frame has a labelled pig")
    shipped = Detector(SHIPPED_MODEL)
    seen = {*shipped.classes, *labels, *(crop.label for crop in crops)}
    classes = tuple(name for name in POSTURES if name in seen)
    network = load_network(SHIPPED_MODEL, classes)
    postures, fingerprint = (
        data.allowed_postures(labels, classes),
        train.fingerprint_of(frames, crops, 0),
    )
    examples = train.TrainingSet(classes, frames, postures, crops, [], False, fingerprint)
    recipe = train.Recipe(
        network.layout, steps, learning_rate=5e-4, weight_decay=0.01, zoom=0.3, posture_gain=1.0
    )
    train.fit_detector(
        network, examples, recipe, out.with_stem(f"{out.stem}-{fingerprint}-{steps}")
    )
    train.export(network, examples, recipe, [shipped.model.name], out, shipped.threshold)
