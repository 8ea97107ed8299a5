"""A plausible depth map for an upright photo, made from its colours and chance alone."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unveil.degrade.dice import Dice
from unveil.degrade.filters import coordinates, luma, rotate

SIDE = 128
ANCHORS = 32


def _layout(small: Tensor, dice: Dice) -> Tensor:
    """Smooth depth: ground that runs to a horizon, a slope, or a street with walls."""
    down, across = coordinates(small)
    along, _ = rotate(down - 0.5, across - 0.5, dice.normal() * 0.25)
    below = (along + 0.5 - dice.uniform(-0.1, 0.6)).clamp(min=0)
    walls = (across - dice.uniform(0.1, 0.9)).abs() * dice.uniform(0, 1.2) * dice.chance(0.4)
    bend = dice.spread(0.1, 1.5)
    return bend / (bend + torch.maximum(below, walls))


def _objects(small: Tensor, layout: Tensor, dice: Dice) -> Tensor:
    """Depth that follows the photo's regions: pixels take it from like-coloured points nearby."""
    place = torch.stack(torch.broadcast_tensors(*coordinates(small))).expand(len(small), -1, -1, -1)
    colour = F.avg_pool2d(small, 5, stride=1, padding=2, count_include_pad=False)
    traits = torch.cat([colour / dice.spread(0.1, 0.4), place / dice.spread(0.1, 0.25)], 1)
    traits = traits.flatten(2)
    index = dice.uniform(0, SIDE * SIDE - 1, (1, ANCHORS)).long()
    anchors = traits.gather(2, index.expand(-1, 5, -1))
    affinity = (anchors.mT @ traits - anchors.square().sum(1)[..., None] / 2).softmax(1)
    nearer = 1 - dice.uniform(0, 0.8, (1, 1)) * dice.uniform(shape=(1, ANCHORS)) ** 2
    return (layout.flatten(2).gather(2, index) * nearer @ affinity).view_as(layout)


def _sky(small: Tensor) -> Tensor:
    """Near 1 where the photo is smooth, and bright or blue, all the way up to its top."""
    grey = luma(small)
    rough = F.max_pool2d(grey, 3, 1, 1) + F.max_pool2d(-grey, 3, 1, 1)
    blueness = small[:, 2:] - small[:, :1]
    likely = torch.sigmoid((grey + blueness - 0.55) * 15) * torch.sigmoid((0.09 - rough) * 80)
    return F.max_pool2d(likely.cummin(2).values, 3, 1, 1)


def depth_map(clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """N×3×H×W → depth, from 0 (nearest) to 1 (farthest), and a sky mask; both N×1×H×W."""
    small = F.interpolate(clean, (SIDE, SIDE), mode="bilinear", antialias=True)
    layout = _layout(small, dice)
    depth = torch.lerp(layout, _objects(small, layout, dice), dice.uniform(0.3, 1.3).clamp(max=1))
    depth = depth + dice.clouds(4, SIDE, SIDE) * dice.uniform(0, 0.06)
    nearest, farthest = depth.amin((2, 3), True), depth.amax((2, 3), True)
    depth = (depth - nearest) / (farthest - nearest + 1e-6)
    both = F.interpolate(torch.cat([depth, _sky(small)], 1), clean.shape[2:], mode="bilinear")
    return both[:, :1], both[:, 1:]
