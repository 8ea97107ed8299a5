"""The network that a run starts from: random, or trained before."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from unveil.errors import UsageError
from unveil.models import catalogue, weights
from unveil.nn import Network, build
from unveil.train.recipe import Recipe


def _rescaled_tail(tensor: Tensor, scale: int) -> Tensor:
    """Resample a tail's sub-pixel outputs to another scale."""
    old = round((len(tensor) // 3) ** 0.5)
    grid = tensor.reshape(3, old, old, -1).movedim(-1, 1)
    grid = F.interpolate(grid, (scale, scale), mode="bilinear")
    return grid.movedim(1, -1).reshape(3 * scale**2, *tensor.shape[1:])


def first_network(recipe: Recipe) -> tuple[Network, dict[str, Any], dict[str, Any]]:
    """The network, its configuration, and the runs that its card lists so far.

    Earlier weights bring their own configuration, at the recipe's scale.
    """
    torch.manual_seed(recipe.seed)
    network = build(recipe.network)
    if (network.scale > 1) != (recipe.task == "upscale"):
        raise UsageError(f"the network {recipe.network['name']} cannot {recipe.task}; pick another")
    if not recipe.start:
        return network, recipe.network, {}
    scale = network.scale
    trained = scale if scale in catalogue.scales(recipe.start) else None
    model = catalogue.load(recipe.start, recipe.task, trained)
    if model.network.get("name") != recipe.network["name"]:
        raise UsageError(
            f"{recipe.start} is not of the recipe's network, {recipe.network['name']};"
            " start from other weights"
        )
    config = model.network | ({"scale": scale} if scale > 1 else {})
    network, state = build(config), weights.network(model).state_dict()
    tail = {name: _rescaled_tail(x, scale) for name, x in state.items() if name.startswith("tail.")}
    network.load_state_dict(state | tail)
    return network, config, model.card.get("training", {})
