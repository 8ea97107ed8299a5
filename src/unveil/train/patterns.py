"""Drawn pictures, for what photo collections have too little of: grids, fine lines and text."""

import random
import string

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SUPERSAMPLING = 3
Colour = tuple[int, ...]


def _colour(rng: random.Random) -> Colour:
    grey, chroma = rng.uniform(-20, 275), rng.choice((5, 15, 25, 70))
    return tuple(int(min(255, max(0, rng.gauss(grey, chroma)))) for _ in range(3))


def _facade(side: int, rng: random.Random) -> Image.Image:
    """A motif of bars and panes, repeated and seen in perspective."""
    width, height = (int(SUPERSAMPLING * 7 * 9 ** rng.random()) for _ in range(2))
    motif = Image.new("RGB", (width, height), _colour(rng))
    pen, stripes = ImageDraw.Draw(motif), rng.random() < 0.4
    for _ in range(rng.randint(1, 4)):
        left, right = sorted(rng.uniform(0, width) for _ in range(2))
        top, bottom = sorted(rng.uniform(0, height) for _ in range(2))
        bar, post = (0, top, width, bottom), (left, 0, right, height)
        box = bar if stripes else rng.choice((bar, post, (left, top, right, bottom)))
        (pen.ellipse if not stripes and rng.random() < 0.08 else pen.rectangle)(box, _colour(rng))
    repeats = 2 * side // height + 1, 2 * side // width + 1
    wall = Image.fromarray(np.tile(np.asarray(motif), (*repeats, 1)))
    angle = rng.choice((0, np.pi / 2, rng.uniform(0, np.pi))) + rng.gauss(0, 0.12)
    cos, sin, shear = np.cos(angle), np.sin(angle), rng.gauss(0, 0.25)
    lean = [[1, 0, 0], [0, 1, 0], [rng.uniform(-0.6, 0.6) / side, rng.uniform(-0.6, 0.6) / side, 1]]
    view = (
        np.array([[1, 0, side], [0, 1, side], [0, 0, 1]])
        @ np.array([[cos, shear * cos - sin, 0], [sin, shear * sin + cos, 0], [0, 0, 1]])
        @ np.array(lean)
        @ np.array([[1, 0, -side / 2], [0, 1, -side / 2], [0, 0, 1]])
    )
    terms = (view / view[2, 2]).flatten()[:8].tolist()
    return wall.transform((side, side), Image.Transform.PERSPECTIVE, terms, fillcolor=_colour(rng))


def _city(side: int, rng: random.Random) -> Image.Image:
    canvas = _facade(side, rng)
    for _ in range(rng.randint(1, 3)):
        mask = Image.new("1", canvas.size)
        circle = rng.uniform(0, side), rng.uniform(0, side), rng.uniform(0.3, 0.6) * side
        ImageDraw.Draw(mask).regular_polygon(circle, rng.randint(3, 4), rng.uniform(0, 90), fill=1)
        canvas.paste(_facade(side, rng), mask=mask)
    return canvas


def _leaves(side: int, rng: random.Random) -> Image.Image:
    """Dead leaves, with some outlines and strokes: occluding edges at every scale."""
    canvas = Image.new("RGB", (side, side), _colour(rng))
    pen, palette = ImageDraw.Draw(canvas), [_colour(rng) for _ in range(rng.randint(3, 30))]
    outline = _colour(rng) if rng.random() < 0.4 else None
    for _ in range(rng.randint(60, 500)):
        x, y, colour = rng.uniform(0, side), rng.uniform(0, side), rng.choice(palette)
        radius = min(side / 3, SUPERSAMPLING * 6 / (rng.random() + 1e-3) ** 0.7)
        box = x - radius, y - radius * rng.uniform(0.4, 1), x + radius, y + radius
        stroke, kind = rng.randint(2, 4 * SUPERSAMPLING), rng.random()
        if kind < 0.4:
            pen.ellipse(box, colour, outline, stroke)
        elif kind < 0.75:
            pen.regular_polygon((x, y, radius), rng.randint(3, 5), rng.uniform(0, 120), colour)
        else:
            pen.line((x, y, rng.gauss(x, side / 4), rng.gauss(y, side / 4)), colour, stroke)
    return canvas


def _text(side: int, rng: random.Random) -> Image.Image:
    paper, ink = rng.choice((((255,) * 3, (0,) * 3), ((0,) * 3, (255,) * 3), (_colour(rng), None)))
    canvas = Image.new("RGB", (side, side), paper)
    pen, top = ImageDraw.Draw(canvas), 0.0
    letters = (
        string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + " .,-" + " " * 16
    )
    while top < side:
        size = SUPERSAMPLING * 14 * 5 ** rng.random()
        line = "".join(rng.choices(letters, k=int(2.4 * side / size)))
        font, bold = ImageFont.load_default(size), int(size * rng.choice((0, 0, 0.02, 0.04)))
        pen.text((0, top), line, ink or _colour(rng), font, stroke_width=bold)
        top += size * rng.uniform(1.05, 1.5)
    tilt = rng.choice((0, rng.gauss(0, 10)))
    return canvas.rotate(tilt, Image.Resampling.BILINEAR, fillcolor=paper)


def draw(seed: int, side: int, photo: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A side×side×3 pattern. Most borrow some light and texture from `photo`."""
    rng = random.Random(seed)
    (painter,) = rng.choices((_city, _leaves, _text), (0.65, 0.2, 0.15))
    canvas = painter(side * SUPERSAMPLING, rng)
    canvas = canvas.resize(
        (side, side), rng.choice((Image.Resampling.LANCZOS, Image.Resampling.BOX))
    )
    if rng.random() < 0.3:
        canvas = canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.7)))
    if rng.random() < (0.8 if painter is _city else 0.3):
        texture = Image.fromarray(photo[: 2 * side, : 2 * side]).resize((side, side))
        canvas = Image.blend(canvas, texture, rng.uniform(0.1, 0.6))
    return np.asarray(canvas)
