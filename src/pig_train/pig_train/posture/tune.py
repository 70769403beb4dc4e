"""Fine-tuning the shipped detector on a barn's own frames."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from pig_core.errors import InputError
from pig_core.images import read_image
from pig_core.labels import POSTURES
from pig_train.exchange import WHOLE_PICTURE
from pig_train.export import load_weights
from pig_train.posture import data, train
from pig_train.posture.network import Layout, PostureNetwork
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
    layout, weights = load_weights(SHIPPED_MODEL)
    # A new posture starts as a fainter copy of standing, which it most resembles.
    rows = [
        *range(5),
        *(
            5 + shipped.classes.index(name if name in shipped.classes else "standing")
            for name in classes
        ),
    ]
    for name in [name for name in weights if name.startswith("heads.")]:
        weights[name] = weights[name][rows]
        if name.endswith("bias"):
            weights[name][5:] -= torch.tensor(
                [float(one not in shipped.classes) for one in classes]
            )
    network = PostureNetwork(replace(Layout(**layout), classes=len(classes)))
    network.load_state_dict(weights)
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
