"""Pictures kept on the training device, and random patches cut from them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unveil.degrade.dice import Dice

PROBE = 12
CANDIDATES = 3


class Shelf:
    """H×W×3 uint8 pictures of mixed sizes in one tensor, so that a batch is one gather."""

    def __init__(self, pictures: Sequence[Tensor]) -> None:
        self.pixels = torch.cat([picture.reshape(-1, 3) for picture in pictures])
        self.sizes = torch.tensor([p.shape[:2] for p in pictures], device=self.pixels.device)
        areas = self.sizes.prod(1)
        self.starts = areas.cumsum(0) - areas

    def corners(self, odds: Tensor, side: int, dice: Dice) -> Tensor:
        """N×3: a picture's index, drawn by `odds`, and a patch's top and left in it."""
        index = torch.multinomial(odds, dice.count, replacement=True, generator=dice.generator)
        room = self.sizes[index] - side
        place = torch.minimum((dice.uniform(shape=(2,)) * (room + 1)).long(), room)
        return torch.cat([index[:, None], place], 1)

    def detailed_corners(self, odds: Tensor, side: int, dice: Dice) -> Tensor:
        """As `corners`, but each is chosen among a few, and flat patches seldom win."""
        candidates = torch.stack([self.corners(odds, side, dice) for _ in range(CANDIDATES)])
        flat = candidates.flatten(0, 1)
        grid = torch.linspace(0, side - 3, PROBE, device=flat.device).long()
        here, near = (self._read(flat, steps[:, None], steps).float() for steps in (grid, grid + 2))
        detail = (here - near).square().mean((1, 2, 3)).sqrt().view(CANDIDATES, -1).T
        choice = torch.multinomial(detail.clamp(0.5, 30) ** 1.5, 1, generator=dice.generator)
        return candidates.take_along_dim(choice[None], 0)[0]

    def cut(self, corners: Tensor, side: int, turns: Tensor) -> Tensor:
        """N×3×side×side floats. `turns` is N×3 switches: mirror, flip and transpose."""
        mirror, flip, transpose = turns.T[..., None, None]
        steps = torch.arange(side, device=corners.device)
        rows = torch.where(flip, side - 1 - steps[:, None], steps[:, None])
        columns = torch.where(mirror, side - 1 - steps, steps)
        place = torch.where(transpose, columns, rows), torch.where(transpose, rows, columns)
        return self._read(corners, *place).permute(0, 3, 1, 2).contiguous() / 255

    def _read(self, corners: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        index, top, left = corners.T[..., None, None]
        width = self.sizes[index, 1]
        return self.pixels[self.starts[index] + top * width + left + rows * width + columns]
