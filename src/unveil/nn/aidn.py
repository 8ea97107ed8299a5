"""AIDN, from "Attention Network with Information Distillation for Super-Resolution"."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unveil.nn.network import Survey
from unveil.nn.tail import Tail, Upscaler

WIDTH, KEPT, PASSED, BLOCKS = 64, 16, 48, 6
SLOPE = 0.05
POOLING = 6


class GCT(nn.Module):
    """Gated channel transformation: scales each channel by its share of the picture's energy."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.ones(channels))
        self.gamma = nn.Parameter(torch.zeros(channels))
        self.beta = nn.Parameter(torch.zeros(channels))

    def gates(self, x: Tensor, axes: tuple[int, ...]) -> Tensor:
        alpha, gamma, beta = (p.view(1, -1, 1, 1) for p in (self.alpha, self.gamma, self.beta))
        x = x.float()
        # The paper sums over pixels. The count cancels in the next line, and a mean can't overflow.
        size = alpha * ((x * x).mean(axes, keepdim=True) + 1e-8).sqrt()
        share = size / ((size * size).mean(1, keepdim=True) + 1e-8).sqrt()
        return 1 + torch.tanh(gamma * share + beta)

    def forward(self, x: Tensor, survey: Survey) -> Tensor:
        return (x * survey(self.gates, x)).to(x.dtype)


class RAM(nn.Module):
    """Recalibrated attention: a mask from a per-pixel branch plus a pooled, far-seeing one."""

    def __init__(self) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(WIDTH, KEPT, 1)
        self.near = nn.Conv2d(KEPT, KEPT, 1)
        self.stride = nn.Conv2d(KEPT, KEPT, 3, stride=2, padding=1)
        self.far = nn.Conv2d(KEPT, KEPT, 3, padding=1)
        self.expand = nn.Conv2d(KEPT, WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        reduced = self.reduce(x)
        far = self.far(F.max_pool2d(F.relu(self.stride(reduced)), 7, stride=3, padding=3))
        # An exact factor and a crop keep the grid the same for a tile as for its picture.
        far = F.interpolate(far, scale_factor=float(POOLING), mode="bilinear")
        far = far[:, :, : x.shape[2], : x.shape[3]]
        return x * torch.sigmoid(self.expand(self.near(reduced) + far))


class Block(nn.Module):
    """A distillation block: four steps that each keep 16 channels, attention, and a skip."""

    def __init__(self, gct: bool, ram: bool) -> None:
        super().__init__()
        shapes = [(WIDTH, WIDTH), (PASSED, WIDTH), (PASSED, WIDTH), (PASSED, KEPT)]
        self.steps = nn.ModuleList(nn.Conv2d(i, o, 3, padding=1) for i, o in shapes)
        self.gct = GCT(PASSED) if gct else None
        self.ram = RAM() if ram else nn.Identity()
        self.mix = nn.Conv2d(WIDTH, WIDTH, 1)

    def forward(self, x: Tensor, survey: Survey) -> Tensor:
        kept, passed = [], x
        for index in range(3):
            if index and self.gct is not None:
                passed = self.gct(passed, survey)
            keep, passed = F.leaky_relu(self.steps[index](passed), SLOPE).split([KEPT, PASSED], 1)
            kept.append(keep)
        kept.append(F.leaky_relu(self.steps[3](passed), SLOPE))
        return x + self.mix(self.ram(torch.cat(kept, 1)))


class AIDN(Upscaler):
    """The paper's network, with `gct` and `ram` switchable for its ablation.

    `skip` is our one change, used by the shipped weights: the input is centred on zero, and is
    added to the output, enlarged by nearest neighbour. It has no parameters.
    """

    margin = 12
    alignment = POOLING

    def __init__(
        self, scale: int = 4, gct: bool = True, ram: bool = True, skip: bool = False
    ) -> None:
        super().__init__()
        self.scale, self.skip = scale, skip
        self.patches = 48 if gct else 0
        self.head = nn.Conv2d(3, WIDTH, 3, padding=1)
        self.blocks = nn.ModuleList(Block(gct, ram) for _ in range(BLOCKS))
        self.fuse = nn.Conv2d(BLOCKS * WIDTH, WIDTH, 1)
        self.blend = nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.tail = Tail(WIDTH, scale, skip)

    def features(self, x: Tensor, survey: Survey) -> Tensor:
        levels = [self.head(x - 0.5 if self.skip else x)]
        for block in self.blocks:
            levels.append(block(levels[-1], survey))
        return self.blend(F.relu(self.fuse(torch.cat(levels[1:], 1)))) + levels[0]
