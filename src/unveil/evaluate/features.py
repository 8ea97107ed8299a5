"""Looks inside a network: its cost, and heatmaps of its features. This needs the `train` extra."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from unveil.evaluate.layouts import Rgb
from unveil.evaluate.sheet import SIDE, Panel, most_detailed
from unveil.models import weights
from unveil.models.model import Model
from unveil.nn import AIDN, GCANet, Plain, build
from unveil.nn.aidn import RAM

FRAME = 720, 1280
"""The size of the result for which papers count multiply-adds."""
ROW = 4
_HEAT = np.array([(0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164)])


def multiply_adds(model: Model) -> int:
    """Those of the learned convolutions, as in training, for one result of the size FRAME."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        build(model.network)(torch.empty(1, 3, *(side // model.scale for side in FRAME)))
    return counter.get_total_flops() // 2


def _heatmap(title: str, values: Tensor) -> Panel:
    """H×W values, from dark for the least to bright for the greatest."""
    low, high = float(values.min()), float(values.max())
    stops = np.linspace(low, high, len(_HEAT))
    colours = np.stack([np.interp(values.numpy(), stops, ramp) for ramp in _HEAT.T], 2)
    return Panel(colours.astype(np.uint8), title, f"{low:.3g} to {high:.3g}")


def _strength(features: Tensor) -> Tensor:
    return features.abs().mean(0)


def _probes(network: nn.Module) -> list[tuple[str, nn.Module, Callable[[Tensor], Tensor]]]:
    """What to draw: a title, a layer, and how that layer's C×H×W output becomes one map."""
    if isinstance(network, GCANet):
        levels = enumerate(("low", "middle", "high"))
        return [(f"gate of the {name} level", network.gate, itemgetter(i)) for i, name in levels]
    if isinstance(network, Plain):
        return [(f"layer {n}", layer, _strength) for n, layer in enumerate(network.layers, 1)]
    assert isinstance(network, AIDN)
    blocks = list(enumerate(network.blocks, 1))
    return [
        ("before the blocks", network.head, _strength),
        *((f"after block {n}", block, _strength) for n, block in blocks),
        *(
            (f"attention in block {n}", block.ram.expand, lambda x: x.sigmoid().mean(0))
            for n, block in blocks
            if isinstance(block.ram, RAM)
        ),
    ]


def heatmaps(model: Model, picture: Rgb) -> list[list[Panel]]:
    """Rows that show the picture, or its most detailed part, and the network's maps of it."""
    network, found = weights.network(model), {}
    if not network.overview:
        picture = most_detailed(picture, SIDE).of(picture)

    def keep(title: str, reduce: Callable[[Tensor], Tensor], *call: Tensor) -> None:
        found[title] = reduce(call[-1][0])

    probes = _probes(network)
    for title, layer, reduce in probes:
        layer.register_forward_hook(partial(keep, title, reduce))
    with torch.no_grad():
        network(torch.tensor(picture).permute(2, 0, 1)[None] / 255)
    panels = [Panel(picture, "input"), *(_heatmap(title, found[title]) for title, *_ in probes)]
    return [panels[start : start + ROW] for start in range(0, len(panels), ROW)]
