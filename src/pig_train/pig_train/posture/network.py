"""The detector: a backbone, a PANet neck and three 1x1 heads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pig_core.inference.model import Model
from pig_train.export import load_weights
from pig_train.layers import ConvNorm, depthwise
from pig_train.mobilenet import InvertedBottleneck, MobileNetV4
from pig_train.posture.light_spd import LightSpd

STRIDES = (8, 16, 32)
INPUT_SHAPE = (1, 3, 288, 480)
MEAN, SPREAD = 0.45, 0.225  # of the photographs that the backbone learnt on


@dataclass(frozen=True)
class Layout:
    backbone: Literal["light-spd", "mobilenet"] = "mobilenet"
    classes: int = 5
    kernel: int = 5  # of the depthwise layers in Light-SPD
    eca: bool = True


@lru_cache
def grid_cells(height: int, width: int) -> np.ndarray:
    """Centre x, centre y and stride of every output row, for an input of that size."""
    return np.array(
        [
            ((x + 0.5) * stride, (y + 0.5) * stride, stride)
            for stride in STRIDES
            for y in range(height // stride)
            for x in range(width // stride)
        ],
        np.float32,
    )


class PathAggregation(nn.Module):
    """Top-down FPN, then bottom-up PAN."""

    def __init__(self, inputs: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(ConvNorm(channels, width, linear=True) for channels in inputs)
        self.fuse = nn.ModuleList(InvertedBottleneck(width, width, 0, 5, 2) for _ in range(4))
        self.shrink = nn.ModuleList(depthwise(width, 3, 2, linear=True) for _ in range(2))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        fine, middle, coarse = (layer(one) for layer, one in zip(self.lateral, maps, strict=True))
        middle = self.fuse[0](middle + functional.interpolate(coarse, scale_factor=2.0))
        fine = self.fuse[1](fine + functional.interpolate(middle, scale_factor=2.0))
        middle = self.fuse[2](middle + self.shrink[0](fine))
        coarse = self.fuse[3](coarse + self.shrink[1](middle))
        return [fine, middle, coarse]


class PostureNetwork(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        self.backbone = (
            MobileNetV4() if layout.backbone == "mobilenet" else LightSpd(layout.kernel, layout.eca)
        )
        width = 80 if layout.backbone == "mobilenet" else 64
        self.widths = (*self.backbone.widths, *[width] * len(STRIDES))  # of `features`
        self.neck = PathAggregation(self.backbone.widths, width)
        heads = [nn.Conv2d(width, 5 + layout.classes, 1) for _ in STRIDES]
        for head in heads:
            assert head.bias is not None
            nn.init.normal_(head.weight, std=0.01)
            nn.init.zeros_(head.bias)
            head.bias.data[4] = -4  # few cells hold a pig
        self.heads = nn.ModuleList(heads)

    def forward(self, images: Tensor) -> Tensor:
        """For each cell: its box in pixels, the logit that it is a pig, and posture logits."""
        return self.decode(self.features(images))

    def features(self, images: Tensor) -> list[Tensor]:
        """The backbone's maps and then the neck's, one for each stride."""
        # Normalise in one operator: each pass over the picture costs 2% of the network's time.
        mean, variance = (images.new_tensor([value] * 3) for value in (MEAN, SPREAD**2))
        normalised = functional.batch_norm(images, mean, variance, eps=1e-12)
        maps: list[Tensor] = self.backbone(normalised)
        return [*maps, *self.neck(maps)]

    def decode(self, features: list[Tensor]) -> Tensor:
        maps = features[-len(STRIDES) :]
        height, width = (STRIDES[0] * int(side) for side in maps[0].shape[2:])
        with torch.autocast(maps[0].device.type, enabled=False):
            outputs = [head(one.float()) for head, one in zip(self.heads, maps, strict=True)]
            rows = torch.cat([output.flatten(2) for output in outputs], 2).transpose(1, 2)
            cells = rows.new_tensor(grid_cells(height, width))
            reach = rows[..., :4].clamp(max=4).exp() * (2 * cells[:, 2:])
            corners = [cells[:, :2] - reach[..., :2], cells[:, :2] + reach[..., 2:]]
            return torch.cat([*corners, rows[..., 4:]], 2)

    def predict(self, images: Tensor) -> Tensor:
        rows = self(images)
        return torch.cat([rows[..., :4], rows[..., 4:5].sigmoid(), rows[..., 5:].softmax(2)], 2)


def load_network(model: Path, classes: Sequence[str]) -> PostureNetwork:
    """Load a model to train further. A new posture starts as a less likely copy of its first."""
    known = Model(model, "posture").info.classes
    layout, weights = load_weights(model)
    rows = [*range(5), *(5 + known.index(name) if name in known else 5 for name in classes)]
    for name in [name for name in weights if name.startswith("heads.")]:
        weights[name] = weights[name][rows]
        if name.endswith("bias"):
            weights[name][5:] -= torch.tensor([float(one not in known) for one in classes])
    network = PostureNetwork(replace(Layout(**layout), classes=len(classes)))
    network.load_state_dict(weights)
    return network
