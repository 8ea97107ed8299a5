"""What the default arithmetic costs in quality."""

from argparse import Namespace
from pathlib import Path
from statistics import fmean

import unveil
from benchmarks import inputs
from benchmarks.timing import Table
from unveil.engine.runner import open_runner
from unveil.evaluate.metrics import score
from unveil.models import catalogue


def precision(asked: Namespace, scratch: Path) -> Table:
    """The default precision against float32, on the four clean sample photos"""
    yield "model", "default", "PSNR in float32", "PSNR by default", "loss"
    for model in catalogue.shipped():
        task, scale = model.task, model.scale
        size = {"scale": scale} if scale > 1 else {}
        photos = map(inputs.sample, inputs.CLEAN)
        pairs = [inputs.pair(clean, task, scale, seed) for seed, clean in enumerate(photos)]
        exact, usual = (
            fmean(
                score(
                    unveil.restore(source, task, model.name, precision=kind, **size),
                    truth,
                    task,
                    scale,
                ).psnr
                for source, truth in pairs
            )
            for kind in ("float32", "auto")
        )
        figures = f"{exact:.2f}", f"{usual:.2f}", f"{exact - usual:.3f} dB"
        yield f"`{model.path.stem}`", open_runner(model).precision, *figures
