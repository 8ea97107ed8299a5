"""Lays out labelled pictures in rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unveil.evaluate.layouts import Rgb
from unveil.files import whole_file

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
SIDE, GAP, LINE, TEXT = 256, 8, 19, 15
INK, MARK = (32, 32, 32), (255, 48, 48)


@dataclass(frozen=True)
class Box:
    """A rectangle of pixels."""

    left: int
    top: int
    width: int
    height: int

    def of(self, pixels: Rgb) -> Rgb:
        return pixels[self.top : self.top + self.height, self.left : self.left + self.width]

    def times(self, scale: int) -> Box:
        return Box(self.left * scale, self.top * scale, self.width * scale, self.height * scale)


@dataclass(frozen=True)
class Panel:
    pixels: Rgb
    title: str
    note: str = ""
    mark: Box | None = None
    """A part to outline, in a panel that only shows where a crop lies."""


def busiest(values: np.ndarray, side: int) -> Box:
    """The square of an H×W map, or as much of one as fits, that has about the largest sum."""
    step = max(1, min(side, *values.shape) // 8)
    rows, columns = (length // step for length in values.shape)
    cells = values[: rows * step, : columns * step].reshape(rows, step, columns, step)
    height, width = (min(side, length) for length in values.shape)
    reach = min(rows, -(-height // step)), min(columns, -(-width // step))
    sums = np.lib.stride_tricks.sliding_window_view(cells.sum((1, 3)), reach).sum((2, 3))
    row, column = np.unravel_index(sums.argmax(), sums.shape)
    return Box(int(column) * step, int(row) * step, width, height)


def most_detailed(pixels: Rgb, side: int) -> Box:
    """The square with the most contrast between diagonal neighbours."""
    green = np.pad(pixels[..., 1], ((0, 1), (0, 1)), "edge").astype(np.int16)
    return busiest(np.abs(green[1:, 1:] - green[:-1, :-1]), side)


def _fitted(panel: Panel, side: int) -> Image.Image:
    """About `side` high, or up to twice that where it would otherwise lose pixels."""
    image = Image.fromarray(panel.pixels)
    factor = min(side / image.height, 3 * side / image.width)
    if not panel.mark:  # repeating whole pixels hides nothing and adds nothing
        factor = int(factor) or min(1, 2 * factor)
    image = image.resize(
        (max(1, round(image.width * factor)), max(1, round(image.height * factor))),
        Image.Resampling.NEAREST if factor % 1 == 0 else Image.Resampling.LANCZOS,
    )
    if box := panel.mark:
        corners = box.left, box.top, box.left + box.width, box.top + box.height
        ImageDraw.Draw(image).rectangle([c * factor for c in corners], outline=MARK, width=2)
    return image


def sheet(rows: Sequence[Sequence[Panel]], side: int = SIDE) -> Image.Image:
    """One picture of all the panels, each about `side` high, with its labels below it."""
    font = ImageFont.load_default(TEXT)
    placed, top, width = [], GAP, 0
    for row in rows:
        images, left = [_fitted(panel, side) for panel in row], GAP
        bottom = top + max(image.height for image in images)
        for panel, image in zip(row, images, strict=True):
            labels = [" ".join(text.split()) for text in (panel.title, panel.note)]
            placed.append((image, labels, left, bottom))
            left += max(image.width, *(int(font.getlength(text)) for text in labels)) + GAP
        lines = 2 if any(panel.note for panel in row) else 1
        top, width = bottom + lines * LINE + GAP, max(width, left)
    page = Image.new("RGB", (width, top), "white")
    for image, labels, left, bottom in placed:
        page.paste(image, (left, bottom - image.height))
        for line, text in enumerate(labels):
            ImageDraw.Draw(page).text((left, bottom + 2 + line * LINE), text, INK, font)
    return page


def save(rows: Sequence[Sequence[Panel]], path: Path, side: int = SIDE) -> None:
    """Write the sheet in the one of FORMATS that the suffix names."""
    with whole_file(path) as partial:
        sheet(rows, side).save(partial, FORMATS[path.suffix.lower()], quality=88, subsampling=0)
