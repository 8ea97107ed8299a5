"""What baseline JPEG does to pixels, for a whole batch at once."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from unveil.degrade.filters import quantise

# The example tables of ITU-T T.81, annex K, which most encoders scale.
LUMA = (
    (16, 11, 10, 16, 24, 40, 51, 61),
    (12, 12, 14, 19, 26, 58, 60, 55),
    (14, 13, 16, 24, 40, 57, 69, 56),
    (14, 17, 22, 29, 51, 87, 80, 62),
    (18, 22, 37, 56, 68, 109, 103, 77),
    (24, 35, 55, 64, 81, 104, 113, 92),
    (49, 64, 78, 87, 103, 121, 120, 101),
    (72, 92, 95, 98, 112, 100, 103, 99),
)
CHROMA_CORNER = ((17, 18, 24, 47), (18, 21, 26, 66), (24, 26, 56, 99), (47, 66, 99, 99))
YCBCR = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))


@cache
def _constants(device: torch.device) -> tuple[Tensor, ...]:
    index = torch.arange(8.0)
    dct = torch.cos((2 * index + 1) * index[:, None] * torch.pi / 16) / 2
    dct[0] /= 2**0.5
    chroma = F.pad(torch.tensor(CHROMA_CORNER), (0, 4, 0, 4), value=99)
    colour = torch.tensor(YCBCR)
    tensors = torch.kron(dct, dct), torch.tensor(LUMA), chroma, colour, colour.inverse()
    return tuple(tensor.float().to(device) for tensor in tensors)


def _code(planes: Tensor, table: Tensor, quality: Tensor, dct: Tensor) -> Tensor:
    percent = torch.where(quality < 50, 5000 / quality, 200 - 2 * quality)
    steps = (table.flatten() * percent / 100 + 0.5).floor().clamp(1, 255)[..., None, :]
    blocks = F.pixel_unshuffle(planes, 8).unflatten(1, (-1, 64)).movedim(2, -1)
    blocks = ((blocks @ dct.T / steps).round() * steps) @ dct
    return F.pixel_shuffle(blocks.movedim(-1, 2).flatten(1, 2), 8)


def jpeg(x: Tensor, quality: Tensor, subsample: Tensor, shift: tuple[int, int] = (0, 0)) -> Tensor:
    """Compress N×3×H×W pictures in [0, 1], each at its `quality`, as 4:2:0 where `subsample`.

    `shift` moves the grid of blocks up and left, as cropping a saved photo does.
    """
    dct, luma_table, chroma_table, to_ycbcr, to_rgb = _constants(x.device)
    (top, left), (height, width) = shift, x.shape[2:]
    padded = F.pad(
        quantise(x), (left, -(width + left) % 16, top, -(height + top) % 16), "replicate"
    )
    planes = torch.einsum("ck,nkhw->nchw", to_ycbcr, padded * 255 - 128).round()
    full = _code(planes[:, 1:], chroma_table, quality, dct)
    half = _code(F.avg_pool2d(planes[:, 1:], 2), chroma_table, quality, dct)
    chroma = torch.where(subsample, F.interpolate(half, scale_factor=2, mode="bilinear"), full)
    planes = torch.cat([_code(planes[:, :1], luma_table, quality, dct), chroma], 1)
    decoded = (torch.einsum("ck,nkhw->nchw", to_rgb, planes.round()) + 128) / 255
    return quantise(decoded[:, :, top : top + height, left : left + width])
