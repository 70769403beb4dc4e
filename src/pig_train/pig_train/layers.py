"""The convolution block that every network here is made of."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class _Depthwise(torch.autograd.Function):
    """A depthwise convolution whose gradients avoid oneDNN's slow reference kernels.

    On a CPU, the input gradient of a strided layer and the weight gradient of a 5x5 one take
    most of a training step. Both can be had from stride-1 and 3x3 kernels, which are fast.
    """

    @staticmethod
    def forward(ctx: Any, image: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(image, weight)
        ctx.stride = stride
        return functional.conv2d(image, weight, None, stride, weight.shape[-1] // 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        image, weight = ctx.saved_tensors
        channels, reach, stride = len(weight), weight.shape[-1] // 2, ctx.stride
        gradient = spread = gradient.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(image)
            spread[:, :, ::stride, ::stride] = gradient
        of_image = functional.conv2d(spread, weight.flip(2, 3), None, 1, reach, 1, channels)

        def of_3x3(source: Tensor) -> Tensor:
            shape = (channels, 1, 3, 3)
            return conv2d_weight(source, shape, gradient, stride, 1, 1, channels)

        if reach == 1:
            return of_image, of_3x3(image), None
        # A 5x5 kernel is four overlapping 3x3 ones, each looking at a shifted image.
        of_weight = torch.empty_like(weight)
        padded = functional.pad(image, (2, 2, 2, 2))
        height, width = image.shape[2] + 2, image.shape[3] + 2
        for y in (0, 2):
            for x in (0, 2):
                shifted = padded[:, :, y : y + height, x : x + width]
                of_weight[:, :, y : y + 3, x : x + 3] = conv2d_weight(
                    shifted.contiguous(memory_format=torch.channels_last),
                    (channels, 1, 3, 3),
                    gradient,
                    stride,
                    groups=channels,
                )
        return of_image, of_weight, None


class ConvNorm(nn.Module):
    """Convolution, batch normalisation and (unless `linear`) ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        linear: bool = False,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, 1, groups, bias=False)
        self.bn = nn.BatchNorm2d(outputs)
        self.linear = linear

    def forward(self, image: Tensor) -> Tensor:
        if self.training and self.conv.groups > 1 and image.device.type == "cpu":
            weight = self.conv.weight.to(image.dtype)
            image = _Depthwise.apply(image, weight, self.conv.stride[0])
        else:
            image = self.conv(image)
        image = self.bn(image)
        return image if self.linear else image.relu_()


def depthwise(channels: int, kernel: int, stride: int = 1, *, linear: bool = False) -> ConvNorm:
    return ConvNorm(channels, channels, kernel, stride, groups=channels, linear=linear)


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
