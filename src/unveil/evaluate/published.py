"""The scores that papers report, kept in published.csv."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

SETS = {
    "Set5": ("upscale", 5),
    "Set14": ("upscale", 14),
    "BSD100": ("upscale", 100),
    "Urban100": ("upscale", 100),
    "SOTS-indoor": ("dehaze", 500),
    "SOTS-outdoor": ("dehaze", 500),
    "Rain100L": ("derain", 100),
    "DID-MDN": ("derain", 1200),
}
"""Each benchmark's task, and its number of pairs."""

SOURCES = {
    "upscale": "Published rows are as the AIDN paper, “Attention Network with Information"
    " Distillation for Super-Resolution”, reports them.",
    "dehaze": "Each published model was trained on that benchmark's own training set.",
}
SOURCES["derain"] = SOURCES["dehaze"]


@dataclass(frozen=True)
class Published:
    set: str
    scale: int
    model: str
    parameters: int | None
    psnr: float
    ssim: float | None


def published(scale: int) -> list[Published]:
    """Every published score at this scale, which is 1 for haze and rain."""
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [
        Published(name, scale, model, int(n) if n else None, float(psnr), float(s) if s else None)
        for name, at, model, n, psnr, s in rows
        if int(at) == scale
    ]


def benchmark_named(folder: Path, task: str) -> str | None:
    """The benchmark that a folder's name starts with, such as SOTS-indoor for `SOTS_indoor-4`."""
    folder = folder.resolve()
    name = (folder.parent if folder.name == "HR" else folder).name.replace("_", "-")
    for known, (its_task, _) in SETS.items():
        if its_task == task and re.match(rf"{known}\b", name, re.IGNORECASE):
            return known
    return None
