"""A trained classifier's network, to train further."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from pig_core.errors import InputError
from pig_core.inference.model import Model
from pig_core.labels import NOISE, sound_kind
from pig_train.export import load_weights
from pig_train.sound.mnasnet import Layout, MnasNet


def network_of(model: Model, classes: Sequence[str]) -> MnasNet:
    """The model's network with these outputs.

    A new one starts as a less likely copy of its kind's output, or else of noise's.
    """
    layout, weights = load_weights(model.path)
    if "blocks.0.expand.conv.weight" not in weights:
        raise InputError(f"{model.path}: holds two networks; start from a model made by `train`")
    old = model.info.classes
    rows = [
        next((old.index(one) for one in (name, sound_kind(name), NOISE) if one in old), 0)
        for name in classes
    ]
    for name in ("classify.weight", "classify.bias"):
        weights[name] = weights[name][rows]
    weights["classify.bias"] -= torch.tensor([float(name not in old) for name in classes])
    network = MnasNet(replace(Layout.from_dict(layout), classes=len(classes)))
    network.load_state_dict(weights)
    return network
