"""The posture paper's backbone: ShuffleNetV2 stages with channel attention."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from pig_train.layers import ConvNorm, depthwise


def _shuffle(left: Tensor, right: Tensor) -> Tensor:
    if not torch.jit.is_tracing():  # the same order, by a fast kernel that ONNX lacks
        return functional.channel_shuffle(torch.cat([left, right], 1), 2)
    batch, channels, height, width = left.shape
    return torch.stack([left, right], 2).reshape(batch, 2 * channels, height, width)


def _branch(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
    return nn.Sequential(
        ConvNorm(inputs, outputs),
        depthwise(outputs, kernel, stride, linear=True),
        ConvNorm(outputs, outputs),
    )


class ShuffleBlock(nn.Module):
    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.branch = _branch(channels // 2, channels // 2, kernel, 1)

    def forward(self, features: Tensor) -> Tensor:
        kept, changed = features.chunk(2, dim=1)
        return _shuffle(kept, self.branch(changed))


class SymmetricDownsampling(nn.Module):
    """Unlike ShuffleNetV2's, both branches have a 1x1 before and after their depthwise layer."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.left = _branch(inputs, outputs // 2, kernel, 2)
        self.right = _branch(inputs, outputs // 2, kernel, 2)

    def forward(self, features: Tensor) -> Tensor:
        return _shuffle(self.left(features), self.right(features))


class EfficientChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1  # ECA-Net's rule, made odd
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        weights: Tensor = self.conv(features.mean((2, 3))[:, None]).sigmoid()
        return features * weights[:, 0, :, None, None]


class LightSpd(nn.Module):
    """Returns its maps at strides 8, 16 and 32."""

    widths = (64, 128, 224)

    def __init__(self, kernel: int = 5, eca: bool = True) -> None:
        super().__init__()
        self.stem = nn.Sequential(ConvNorm(3, 32, 3, 2), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList(
            nn.Sequential(
                SymmetricDownsampling(inputs, width, kernel),
                *(ShuffleBlock(width, kernel) for _ in range(repeats)),
                EfficientChannelAttention(width) if eca else nn.Identity(),
            )
            for inputs, width, repeats in zip(
                (32, *self.widths[:2]), self.widths, (3, 7, 3), strict=True
            )
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = [self.stem(image)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
