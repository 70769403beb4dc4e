"""Feature extractors. Each returns its maps at strides 8, 16 and 32."""

import math

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from pig_train.layers import ConvNorm, depthwise

MOBILENET_WEIGHTS = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


def _shuffle(left: Tensor, right: Tensor) -> Tensor:
    batch, channels, height, width = left.shape
    if left.requires_grad:  # the same order, built without leaving channels-last memory
        pairs = torch.stack([left.permute(0, 2, 3, 1), right.permute(0, 2, 3, 1)], 4)
        return pairs.flatten(3).permute(0, 3, 1, 2)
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
    """The posture paper's backbone."""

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


class InvertedBottleneck(nn.Module):
    """MobileNetV4's block. A kernel of 0 leaves that depthwise layer out."""

    def __init__(
        self, inputs: int, outputs: int, first: int, middle: int, expansion: int, stride: int = 1
    ) -> None:
        super().__init__()
        hidden = inputs * expansion
        self.dw_start = depthwise(inputs, first, linear=True) if first else nn.Identity()
        self.pw_exp = ConvNorm(inputs, hidden)
        self.dw_mid = depthwise(hidden, middle, stride) if middle else nn.Identity()
        self.pw_proj = ConvNorm(hidden, outputs, linear=True)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(features))))
        return features + changed if self.residual else changed


class MobileNetV4(nn.Module):
    """MobileNetV4-Conv-Small without its head. Layer names follow the published weights."""

    widths = (64, 96, 128)

    def __init__(self) -> None:
        super().__init__()
        block = InvertedBottleneck
        last_stage = ((5, 5, 4), (0, 5, 4), (0, 5, 3), (0, 3, 4), (0, 3, 4))
        self.stem = ConvNorm(3, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(ConvNorm(32, 32, 3, 2), ConvNorm(32, 32)),
                nn.Sequential(ConvNorm(32, 96, 3, 2), ConvNorm(96, 64)),
                nn.Sequential(
                    block(64, 96, 5, 5, 3, stride=2),
                    *(block(96, 96, 0, 3, 2) for _ in range(4)),
                    block(96, 96, 3, 0, 4),
                ),
                nn.Sequential(
                    block(96, 128, 3, 3, 6, stride=2),
                    *(block(128, 128, *row) for row in last_stage),
                ),
            ]
        )

    def load_pretrained(self) -> None:
        published = load_file(hf_hub_download(MOBILENET_WEIGHTS, "model.safetensors"))
        renamed = {
            name.replace("conv_stem.", "stem.conv.")
            .replace(".bn1.", ".bn.")
            .replace("bn1.", "stem.bn."): value
            for name, value in published.items()
        }
        self.load_state_dict({name: renamed[name] for name in self.state_dict()})

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = [self.stem(image)]
        for stage in self.blocks:
            maps.append(stage(maps[-1]))
        return maps[2:]
