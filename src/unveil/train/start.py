"""Starting a network from other weights."""

import torch.nn.functional as F
from torch import Tensor

from unveil.errors import UsageError
from unveil.nn import Network


def _rescaled_tail(tensor: Tensor, scale: int) -> Tensor:
    """Resample a tail's sub-pixel outputs to another scale."""
    old = round((len(tensor) // 3) ** 0.5)
    grid = tensor.reshape(3, old, old, -1).movedim(-1, 1)
    grid = F.interpolate(grid, (scale, scale), mode="bilinear")
    return grid.movedim(1, -1).reshape(3 * scale**2, *tensor.shape[1:])


def start_from(network: Network, weights: dict[str, Tensor]) -> None:
    """Load `weights` of the same network, at any scale."""
    weights = {
        name: _rescaled_tail(tensor.float(), network.scale) if name.startswith("tail.") else tensor
        for name, tensor in weights.items()
    }
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise UsageError(
            "the weights to start from are of another network than the recipe's; pick others"
        ) from error
