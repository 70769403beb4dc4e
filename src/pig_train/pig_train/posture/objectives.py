"""What a training minimises: the detection loss, alone or with distillation from another model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pig_core.labels import LYING, is_lying
from pig_train.layers import ConvNorm
from pig_train.loop import DEVICE, mixed_precision, to_device
from pig_train.posture.data import allowed_postures
from pig_train.posture.loss import detection_loss
from pig_train.posture.network import PostureNetwork, load_network
from pig_train.posture.recipe import Recipe
from pig_train.posture.sample import Sample
from pig_vision.detector import Detector

_LIKELY_PIG = 0.2  # the other model's postures are imitated in cells that score this much
_FEATURE_GAINS = (2.0, 2.0, 1.0, 4.0, 4.0, 3.0)  # the backbone's three maps, then the neck's
_POSTURE_GAIN = 2.0
_HOLD = 4.0  # how firmly tuning keeps a posture with no labels as it was
_LABELS_THAT_HALVE_IT = 10
_NEW_POSTURE_GAIN = 5.0  # it starts from nothing, and has only a tuning's few steps


class Objective(nn.Module):
    """A network with its loss on a batch."""

    freeze_norm = False

    def __init__(self, network: PostureNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def train(self, mode: bool = True) -> Objective:
        """Frozen layers keep their normalisation statistics too."""
        super().train(mode)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()
        return self

    def forward(self, images: Tensor, samples: Sequence[Sample]) -> Tensor:
        with mixed_precision():
            rows = self.network(images)
        return self._detection_loss(rows, samples)

    def _detection_loss(self, rows: Tensor, samples: Sequence[Sample]) -> Tensor:
        recipe = self.recipe
        return detection_loss(
            rows, samples, recipe.assignment, recipe.box_gain, recipe.posture_gain
        )


class _Frozen:
    """A network that is only consulted. It is no Module, so `fit` neither trains nor saves it."""

    def __init__(self, network: PostureNetwork) -> None:
        self._network = network.to(DEVICE, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @torch.no_grad()
    def __call__(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        """Its feature maps and its output rows."""
        with mixed_precision():
            maps = self._network.features(images)
        return maps, self._network.decode(maps)


def _posture_imitation(logits: Tensor, theirs: Tensor, gain: Tensor | float) -> Tensor:
    """Cross-entropy against another model's postures, in the cells where it sees a pig."""
    score = theirs[..., 4].sigmoid()
    weight = score * (score > _LIKELY_PIG)
    agreement = gain * theirs[..., 5:].softmax(2) * logits.log_softmax(2)
    return -(weight * agreement.sum(2)).sum() / weight.sum().clamp(min=1)


def _first_layer(network: PostureNetwork) -> ConvNorm:
    return next(layer for layer in network.modules() if isinstance(layer, ConvNorm))


class Distillation(Objective):
    """Also imitates a better network's postures and, through 1x1 adapters, its maps (FitNets).

    Labels reach a few cells of each picture. The maps reach all of them, and at every depth, which
    a network with no pretrained weights needs.
    """

    def __init__(self, network: PostureNetwork, recipe: Recipe, teacher: PostureNetwork) -> None:
        super().__init__(network, recipe)
        self._teacher = _Frozen(teacher)
        self.adapters = nn.ModuleList(
            nn.Conv2d(ours, theirs, 1)
            for ours, theirs in zip(network.widths, teacher.widths, strict=True)
        )
        # Both backbones open with the same layer, and the teacher's has learnt from photographs.
        first, their_first = (_first_layer(one) for one in (network, teacher))
        first.load_state_dict(their_first.state_dict())
        first.requires_grad_(False)

    def forward(self, images: Tensor, samples: Sequence[Sample]) -> Tensor:
        their_maps, their_rows = self._teacher(images)
        with mixed_precision():
            maps = self.network.features(images)
            adapted = [adapter(one) for adapter, one in zip(self.adapters, maps, strict=True)]
        rows = self.network.decode(maps)
        loss = self._detection_loss(rows, samples)
        for ours, theirs, gain in zip(adapted, their_maps, _FEATURE_GAINS, strict=True):
            error = functional.mse_loss(ours.float(), theirs.float()) / theirs.float().var()
            loss = loss + gain * error
        return loss + _posture_imitation(rows[..., 5:], their_rows, _POSTURE_GAIN)


class Tuning(Objective):
    """Learns from a few one-sided labels, while distillation keeps the original's postures.

    Without that, ten frames in which nearly every pig stands teach it that no pig ever lies.
    """

    freeze_norm = True  # one barn's few frames would skew the statistics

    def __init__(
        self,
        network: PostureNetwork,
        recipe: Recipe,
        original: Detector,
        classes: Sequence[str],
        labels: Sequence[str],
    ) -> None:
        super().__init__(network, recipe)
        postures = [label for label in labels if label != "pig"]
        self._original = _Frozen(load_network(original.model.path, original.classes))
        self._columns = [5 + classes.index(name) for name in original.classes]
        self._old_postures = np.isin(classes, original.classes)
        counts = allowed_postures(postures, original.classes).sum(axis=0)
        self._hold = to_device(_HOLD / (1 + counts / _LABELS_THAT_HALVE_IT))
        # Logit adjustment (Menon et al., 2021): the labels' odds of lying are added to the logits
        # so that they are not learnt. A sixth of them, since sampling and copy-paste do the rest.
        lying = sum(map(is_lying, postures))
        bias = np.log((1 + lying) / (1 + len(postures) - lying)) / 6
        self._bias = to_device(np.r_[np.zeros(5), bias * np.isin(classes, LYING)].astype("f"))

    def forward(self, images: Tensor, samples: Sequence[Sample]) -> Tensor:
        with mixed_precision():
            rows = self.network(images)
        for sample in samples:
            is_new = sample.pigs[:, 5:] @ self._old_postures == 0
            sample.pigs[is_new, 4] *= _NEW_POSTURE_GAIN
        _, before = self._original(images)
        drift = _posture_imitation(rows[..., self._columns], before, self._hold)
        return self._detection_loss(rows + self._bias, samples) + drift
