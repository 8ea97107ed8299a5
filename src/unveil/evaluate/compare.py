"""The same crops from several methods, side by side."""

from collections.abc import Sequence

from unveil.errors import UsageError
from unveil.evaluate.layouts import Rgb
from unveil.evaluate.methods import Method
from unveil.evaluate.metrics import score
from unveil.evaluate.sheet import Box, Panel, most_detailed

CROP = 128
"""The side of an automatic crop, in the result's pixels."""
CONTEXT = 96
"""Input pixels around a crop that are restored with it, where the rest is not needed."""


def compare(
    methods: Sequence[Method],
    source: Rgb,
    truth: Rgb | None,
    task: str,
    scale: int,
    crops: Sequence[Box] = (),
) -> list[list[Panel]]:
    """A row for each crop of `source`: its place, each method's result, and any truth.

    Scores are of the whole picture. With no crops, haze is shown whole, and the rest where the
    picture has the most detail.
    """
    height, width = source.shape[:2]
    whole = Box(0, 0, width, height)
    for box in crops:
        if box.of(source).shape[:2] != (box.height, box.width):
            raise UsageError("a crop reaches outside the picture; give a smaller one, or move it")
    if not crops and task == "dehaze":
        crops = [whole]
    elif not crops:
        crops = [most_detailed(source, CROP // scale)]
    rows = [[] if box == whole else [Panel(source, "whole input", mark=box)] for box in crops]

    for method in methods:
        if truth is None and scale > 1:
            # A camera's photo would take a minute and gigabytes to enlarge whole.
            parts, note = [_restore_around(method, source, box, scale) for box in crops], ""
        else:
            result = method.restore(source)
            parts = [box.times(scale).of(result).copy() for box in crops]
            note = "" if truth is None else str(score(result, truth, task, scale))
        for row, part in zip(rows, parts, strict=True):
            row.append(Panel(part, method.name, note))
    if truth is not None:
        for row, box in zip(rows, crops, strict=True):
            row.append(Panel(box.times(scale).of(truth), "truth", "PSNR / SSIM"))
    return rows


def _restore_around(method: Method, source: Rgb, box: Box, scale: int) -> Rgb:
    # Starting at a multiple of CONTEXT keeps the pooling grid that the whole picture has.
    left, top = (max(0, start // CONTEXT - 1) * CONTEXT for start in (box.left, box.top))
    inner = Box(box.left - left, box.top - top, box.width, box.height)
    around = Box(left, top, inner.left + box.width + CONTEXT, inner.top + box.height + CONTEXT)
    return inner.times(scale).of(method.restore(around.of(source)))
