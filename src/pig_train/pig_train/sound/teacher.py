"""A network that first learnt shapes from photographs, and passes its judgement on."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pig_train.layers import ConvNorm
from pig_train.loop import mixed_precision, to_device
from pig_train.mobilenet import MobileNetV4

_TEMPERATURE = 2.0
_BLENDED_SHARE = 0.25


class Teacher(nn.Module):
    layout = "teacher"

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = MobileNetV4()
        self.backbone.load_pretrained()
        self.widen = ConvNorm(self.backbone.widths[-1], 256)
        self.dropout = nn.Dropout(0.2)
        self.classify = nn.Linear(256 * 4, classes)
        nn.init.zeros_(self.classify.weight)

    def forward(self, spectrograms: Tensor) -> Tensor:
        maps = self.backbone((spectrograms.expand(-1, 3, -1, -1) - 0.4) / 0.25)
        # Pooled over time alone: where a sound lies in pitch matters.
        bands = self.widen(maps[-1]).mean(3).flatten(1)
        logits: Tensor = self.classify(self.dropout(bands) / 4)
        return logits


def distillation_loss(
    student: nn.Module,
    teacher: Teacher,
    pictures: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
) -> Tensor:
    """Half the labels and half the teacher. Blends of two sounds have the teacher alone."""
    blended = int(_BLENDED_SHARE * len(labels))
    shares = rng.uniform(0.1, 0.5, (blended, 1, 1, 1)).astype(np.float32)
    blends = (1 - shares) * pictures[:blended] + shares * pictures[-blended:]
    batch = to_device(np.concatenate([blends, pictures[blended:]]))
    with mixed_precision():
        logits = student(batch).float()
        with torch.no_grad():
            taught = (teacher(batch).float() / _TEMPERATURE).softmax(1)
    soft = functional.kl_div((logits / _TEMPERATURE).log_softmax(1), taught, reduction="batchmean")
    hard = functional.cross_entropy(logits[blended:], to_device(labels[blended:]))
    return (hard + _TEMPERATURE**2 * soft) / 2
