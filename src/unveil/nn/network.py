"""What all networks share: one pass over a whole picture, or two steps over its tiles."""

from collections.abc import Callable
from itertools import count

import torch
from torch import Tensor, nn

Statistic = Callable[[Tensor, tuple[int, ...]], Tensor]
"""Reduces features over the given axes, keeping them with length 1."""

Survey = Callable[[Statistic, Tensor], Tensor]
"""Gives a layer its whole-picture statistic, freshly measured or remembered."""


def each_picture(statistic: Statistic, features: Tensor) -> Tensor:
    return statistic(features, (2, 3))


def another_picture(statistic: Statistic, features: Tensor) -> Tensor:
    """Trained with its neighbour's statistics, a network learns to need none of its own."""
    return each_picture(statistic, features).roll(1, 0)


class Network(nn.Module):
    """A restoring network. Subclasses write `run`, and ask `survey` for any statistic."""

    scale = 1
    margin = 0
    """Input pixels of context that a tile needs on each side."""
    alignment = 1
    """Tiles must start at multiples of this."""
    patches = 0
    """The side of the patches that `measure` takes, or 0 if it takes none."""
    overview = 0
    """The side of the square copy of the whole picture that `measure` takes, or 0."""
    delicate = False
    """Whether it needs float32 throughout."""

    def run(self, x: Tensor, survey: Survey = each_picture) -> Tensor:
        """The result before clamping, which training needs for its gradients."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        """N×3×H×W in [0, 1] → N×3×(H·scale)×(W·scale) in [0, 1]."""
        return self.run(x).clamp(0, 1)

    def measure(self, sample: Tensor) -> Tensor:
        """N×3×H×W parts of one picture → the state that all of its tiles share."""
        found: list[Tensor] = []

        def record(statistic: Statistic, features: Tensor) -> Tensor:
            found.append(statistic(features, (0, 2, 3)))
            return found[-1]

        self.run(sample, record)
        return torch.cat(found)

    def restore(
        self,
        tile: Tensor,
        state: Tensor | None = None,
        strength: Tensor | None = None,
        rows: Tensor | None = None,
        columns: Tensor | None = None,
    ) -> Tensor:
        """Restore a 1×3×H×W tile with its picture's `state`, to 1×C×H×W.

        The first scale·scale·3 channels are the rows, columns and colours of a pixel's cell.

        `strength` scales the change, for networks that keep the size. `rows` and `columns` place
        the tile's pixel centres in the picture, from 0 to 1, for networks that use an overview.
        """
        result = self._run_tile(tile, state, rows, columns)
        if strength is not None:
            result = tile + strength * (result.clamp(0, 1) - tile)
        return result.clamp(0, 1)

    def _run_tile(
        self, tile: Tensor, state: Tensor | None, rows: Tensor | None, columns: Tensor | None
    ) -> Tensor:
        index = count()

        def recall(statistic: Statistic, features: Tensor) -> Tensor:
            assert state is not None
            return state[[next(index)]]  # OpenVINO fuses nothing that reads a split

        return self._cells(tile, recall)

    def _cells(self, tile: Tensor, survey: Survey) -> Tensor:
        return self.run(tile, survey)
