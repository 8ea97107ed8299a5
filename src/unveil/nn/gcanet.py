"""GCANet, from "Gated Context Aggregation Network for Image Dehazing and Deraining"."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unveil.nn.calm import bend, neighbours, ramp
from unveil.nn.network import Network, Survey, each_picture

WIDTH = 64
DILATIONS = (2, 2, 2, 4, 4, 4, 1)


def edge_channel(x: Tensor) -> Tensor:
    """N×3×H×W → N×1×H×W: the mean absolute difference to the four neighbours."""
    up, down, left, right = neighbours(x)
    total = (x - up).abs() + (x - down).abs() + (x - left).abs() + (x - right).abs()
    return total.mean(1, keepdim=True) / 4


class InstanceNorm(nn.Module):
    """Instance normalisation whose statistics tiles can share, and which takes 1×1 inputs."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def affine(self, x: Tensor, axes: tuple[int, ...]) -> Tensor:
        mean = x.float().mean(axes, keepdim=True)
        variance = ((x - mean) * (x - mean)).mean(axes, keepdim=True)
        gain = self.weight.view(1, -1, 1, 1) / (variance + 1e-5).sqrt()
        return torch.cat([gain, self.bias.view(1, -1, 1, 1) - mean * gain], 1)

    def forward(self, x: Tensor, survey: Survey) -> Tensor:
        gain, shift = survey(self.affine, x).split([WIDTH, WIDTH], 1)
        return (x * gain + shift).to(x.dtype)


class Layer(nn.Module):
    """A convolution and its norm."""

    def __init__(self, conv: nn.Module, norm: str) -> None:
        super().__init__()
        self.conv = conv
        self.norm = InstanceNorm(WIDTH) if norm == "instance" else nn.BatchNorm2d(WIDTH)

    def forward(self, x: Tensor, survey: Survey) -> Tensor:
        x = self.conv(x)
        return self.norm(x, survey) if isinstance(self.norm, InstanceNorm) else self.norm(x)


class Smooth(nn.Module):
    """One learned kernel for all channels, which hides the grid of the dilation after it."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.side = 2 * dilation - 1
        self.weight = nn.Parameter(nn.init.dirac_(torch.empty(1, 1, self.side, self.side)))

    def forward(self, x: Tensor) -> Tensor:
        kernel = torch.cat([self.weight] * WIDTH)
        return F.conv2d(x, kernel, padding=self.side // 2, groups=WIDTH)


class Residual(nn.Module):
    """Two smoothed, dilated convolutions and a skip."""

    def __init__(self, dilation: int, norm: str) -> None:
        super().__init__()
        self.smooth = nn.ModuleList(
            Smooth(dilation) if dilation > 1 else nn.Identity() for _ in range(2)
        )
        self.layers = nn.ModuleList(
            Layer(nn.Conv2d(WIDTH, WIDTH, 3, 1, dilation, dilation, bias=False), norm)
            for _ in range(2)
        )

    def forward(self, x: Tensor, survey: Survey) -> Tensor:
        y = F.relu(self.layers[0](self.smooth[0](x), survey))
        return F.relu(x + self.layers[1](self.smooth[1](y), survey))


class GCANet(Network):
    """The paper's network. Our weights use `norm="batch"`, which has no whole-picture statistics.

    With `residual=False` it predicts the picture itself, as the authors' deraining weights do.
    """

    margin = 24
    alignment = 2

    def __init__(self, norm: str = "instance", residual: bool = True) -> None:
        if norm not in ("instance", "batch"):
            raise ValueError(f"the norm must be 'instance' or 'batch', not {norm!r}")
        super().__init__()
        self.residual = residual
        if norm == "instance":
            # The norm magnifies small differences: from rounding, and from a tile's far context.
            self.patches, self.margin, self.delicate = 192, 64, True
        self.encoder = nn.ModuleList(
            Layer(nn.Conv2d(channels, WIDTH, 3, stride, 1, bias=False), norm)
            for channels, stride in ((4, 1), (WIDTH, 1), (WIDTH, 2))
        )
        self.context = nn.ModuleList(Residual(dilation, norm) for dilation in DILATIONS)
        self.gate = nn.Conv2d(3 * WIDTH, 3, 3, padding=1)
        self.up = Layer(nn.ConvTranspose2d(WIDTH, WIDTH, 4, 2, 1), norm)
        self.refine = Layer(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), norm)
        self.colour = nn.Conv2d(WIDTH, 3, 1)
        for parameter in self.colour.parameters():
            parameter.data *= 0.1

    def run(self, x: Tensor, survey: Survey = each_picture) -> Tensor:
        result = self.predict(x, survey)
        if self.residual and not (self.training or self.delicate):
            # The reach takes in the even middle of a wide streak.
            nearby = F.max_pool2d(F.max_pool2d(bend(x), (7, 1), 1, (3, 0)), (1, 7), 1, (0, 3))
            result = result * ramp(nearby, 2, 4)
        return x + result if self.residual else result

    def predict(self, x: Tensor, survey: Survey = each_picture) -> Tensor:
        """The paper's output: the change, or with `residual=False` the picture."""
        features = torch.cat([x, edge_channel(x)], 1) - 128 / 255
        if self.patches:  # at an odd side the stride meets padding, which skews every instance norm
            height, width = ((side + 1) // 2 * 2 for side in x.shape[2:])
            features = F.pad(features, (0, 1, 0, 1), mode="replicate")[:, :, :height, :width]
        for layer in self.encoder:
            features = F.relu(layer(features, survey))
        levels = [features]
        for block in self.context:
            levels.append(block(levels[-1], survey))
        low, mid, high = levels[0], levels[4], levels[7]
        gates = self.gate(torch.cat([low, mid, high], 1)).split([1, 1, 1], 1)
        features = F.relu(self.up(low * gates[0] + mid * gates[1] + high * gates[2], survey))
        result = self.colour(F.relu(self.refine(features, survey))).float()
        return result[:, :, : x.shape[2], : x.shape[3]]  # an odd side came back one longer
