"""Scores methods on pairs, under the field's protocol."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean, median
from typing import Any

from unveil.degrade.resample import bicubic
from unveil.errors import UnveilError
from unveil.evaluate.layouts import Pair, Rgb, check_sizes, listing, read_pair, size
from unveil.evaluate.methods import Method
from unveil.evaluate.metrics import WINDOW, Score, border, score

Case = tuple[str, Rgb, Rgb]
"""A name, an input and its truth."""


@dataclass(frozen=True)
class Row:
    """One method's results, by picture."""

    method: Method
    scores: dict[str, Score] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)

    @property
    def mean(self) -> Score:
        scores = self.scores.values()
        return Score(fmean(s.psnr for s in scores), fmean(s.ssim for s in scores))

    @property
    def seconds(self) -> float:
        """For one picture. The median leaves out the few that wait for a graph to compile."""
        return median(self.times)

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.method.name,
            "precision": self.method.precision,
            "parameters": self.method.parameters,
            **asdict(self.mean),
            "seconds": self.seconds,
            "each": {name: asdict(one) for name, one in self.scores.items()},
        }


def check(found: Sequence[Pair], task: str, scale: int) -> None:
    """Name, before any work, every pair that cannot be scored."""
    if task != "upscale" and found[0].input is None:
        raise UnveilError(
            f"scoring needs pairs, and {found[0].target.parent} has only single pictures; put them"
            f" in input/ and target/, or make pairs with `unveil degrade {task}`"
        )
    check_sizes(found, scale)
    least = -(-(WINDOW + 2 * border(scale)) // scale) * scale
    if tiny := [pair.name for pair in found if min(size(pair.target)) < least]:
        raise UnveilError(
            f"SSIM needs targets of {least}×{least} pixels or more; take out {listing(tiny)}"
        )


def case(pair: Pair, scale: int) -> Case:
    """Read a checked pair. Where it has no input, its target is shrunk to make one."""
    source, truth = read_pair(pair, scale)
    if source is None:
        source = bicubic(truth, len(truth) // scale, truth.shape[1] // scale)
    return pair.name, source, truth


def run(
    methods: Sequence[Method],
    cases: Iterable[Case],
    task: str,
    scale: int,
    progress: Callable[[int], None] = lambda done: None,
) -> list[Row]:
    """A row for each method. `progress` gets the number of cases done."""
    rows = [Row(method) for method in methods]
    for done, (name, source, truth) in enumerate(cases, 1):
        for row in rows:
            if done == 1:
                row.method.restore(source)  # so that loading the model is not timed
            began = time.perf_counter()
            result = row.method.restore(source)
            row.times.append(time.perf_counter() - began)
            row.scores[name] = score(result, truth, task, scale)
        progress(done)
    return rows
