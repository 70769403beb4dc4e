"""MobileNetV4 with weights learnt on photographs, for the posture model and the sound teacher."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from pig_train.layers import ConvNorm, depthwise

MOBILENET_WEIGHTS = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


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
    """MobileNetV4-Conv-Small without its head: its maps at strides 8, 16 and 32.

    Layer names follow the published weights.
    """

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
