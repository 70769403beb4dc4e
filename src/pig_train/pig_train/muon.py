"""Muon for 1x1 convolutions, which hold nearly all the weights of a small network."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

_LEAST_CHANNELS = 16  # a head has fewer, and its outputs should not be made orthogonal


def is_pointwise(weight: Tensor) -> bool:
    return weight.shape[2:] == (1, 1) and min(weight.shape[:2]) >= _LEAST_CHANNELS


class PointwiseMuon(torch.optim.Muon):
    """PyTorch's takes only matrices, so it is given views of the weights."""

    def __init__(self, weights: Sequence[Tensor], rate: float, weight_decay: float) -> None:
        matrices = [nn.Parameter(one.data.view(one.shape[:2])) for one in weights]
        super().__init__(matrices, rate, weight_decay, adjust_lr_fn="match_rms_adamw")
        self._pairs = list(zip(matrices, weights, strict=True))

    def step(self, closure: Any = None) -> Any:
        for matrix, weight in self._pairs:
            matrix.grad = None if weight.grad is None else weight.grad.reshape(matrix.shape)
        return super().step(closure)
