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

        def of_3x3(source: Tensor, padding: int) -> Tensor:
            shape = (channels, 1, 3, 3)
            return conv2d_weight(source, shape, gradient, stride, padding, 1, channels)

        if reach == 1:
            return of_image, of_3x3(image, 1), None
        # A 5x5 kernel is four overlapping 3x3 ones, each looking at a shifted image.
        # In memory a shift is an offset. What it wraps into view meets a gradient of zero.
        count, _, height, width = image.shape
        size = (count, channels, height + 4, width + 4)
        padded = functional.pad(image, (2, 2, 2, 2, 0, 0, 0, 1))
        padded = padded.contiguous(memory_format=torch.channels_last)
        gradient = functional.pad(gradient, (0, 2 // stride, 0, 2 // stride))
        of_weight = torch.empty_like(weight)
        for y in (0, 2):
            for x in (0, 2):
                offset = y * padded.stride(2) + x * padded.stride(3)
                shifted = padded.as_strided(size, padded.stride(), offset)
                of_weight[:, :, y : y + 3, x : x + 3] = of_3x3(shifted, 0)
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
