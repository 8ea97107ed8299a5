"""Reads a training folder into memory."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from unveil.evaluate import layouts
from unveil.nn import Network
from unveil.train.recipe import Recipe
from unveil.train.sampler import Example, Pixels

CANDIDATES = 9


def _detailed_window(pixels: Pixels, area: float, least: int) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of about `area` pixels that have much detail."""
    shrink = min(1, (area / (pixels.size / 3)) ** 0.5)
    height, width = (min(side, max(least, int(side * shrink))) for side in pixels.shape[:2])
    corners = np.random.default_rng(0).random((CANDIDATES, 2))
    corners *= len(pixels) - height, pixels.shape[1] - width
    windows = [(top, top + height, left, left + width) for top, left in corners.astype(int)]

    def detail(window: tuple[int, int, int, int]) -> float:
        green = pixels[window[0] : window[1] : 4, window[2] : window[3], 1].astype(np.int16)
        return float(np.abs(np.diff(green)).clip(max=30).sum())

    return max(windows, key=detail)


def _squeezed(pixels: Pixels, side: int) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize((side, side)))


def read_examples(folder: Path, recipe: Recipe, network: Network) -> list[Example]:
    """The clean photos or the pairs in `folder`, cut down to the recipe's `megapixels` in all."""
    scale = network.scale
    found = layouts.pairs(folder, scale)
    layouts.check_sizes(found, scale)
    areas = np.sort([np.prod(layouts.size(pair.target)) for pair in found])
    # The largest area to keep of one photo, given that smaller photos are kept whole.
    left_over = recipe.megapixels * 1e6 - (areas.cumsum() - areas)
    most = (left_over / np.arange(len(areas), 0, -1)).max()

    def read(pair: layouts.Pair) -> Example:
        source, target = layouts.read_pair(pair, scale)
        if side := network.overview:
            source = source if source is None else _squeezed(source, side)
            target = _squeezed(target, side)
        elif target.size / 3 > most:
            box = _detailed_window(target[::scale, ::scale], most / scale**2, recipe.patch)
            top, bottom, left, right = box
            source = source if source is None else source[top:bottom, left:right].copy()
            target = target[top * scale : bottom * scale, left * scale : right * scale].copy()
        return Example(pair.name, target, source)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(read, found))
