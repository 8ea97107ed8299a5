"""Score the shipped models with default settings, and update scores.json and their cards.

Usage: python training/score.py DATA [MODEL...]

DATA holds the test sets, as docs/results.md lays them out. A MODEL is a shipped name (aidn), one
of its files (aidn-x4), `baselines` for doing nothing, or `authors` for GCANet's authors' weights.
"""

import argparse
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import av
import numpy as np
from PIL import Image

from unveil.evaluate import benchmark, layouts
from unveil.evaluate.benchmark import Case
from unveil.evaluate.methods import Method, baseline, method
from unveil.evaluate.metrics import Score, haze_left
from unveil.files import whole_file
from unveil.models import catalogue
from unveil.models.model import write

SCORES = Path(__file__).with_name("scores.json")
FORMAT = 1
JPEG = "Set14, JPEG 75"

Measured = Iterator[tuple[str, list[Any]]]
"""Each measure's name, with its figure for each method."""


def cases(folder: Path, task: str, scale: int = 1) -> Iterator[Case]:
    found = layouts.pairs(folder, scale)
    benchmark.check(found, task, scale)
    return (benchmark.case(pair, scale) for pair in found)


def means(rows: Iterable[benchmark.Row]) -> list[dict[str, float]]:
    return [{key: round(value, 4) for key, value in asdict(row.mean).items()} for row in rows]


def through_jpeg(pixels: layouts.Rgb) -> layouts.Rgb:
    Image.fromarray(pixels).save(saved := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(saved))


def untouched(name: str, methods: list[Method], folder: Path, task: str) -> Measured:
    """How little the methods change pictures that need nothing."""
    clean = ((title, truth, truth) for title, _, truth in cases(folder, task))
    rows = benchmark.run(methods, clean, task, 1)
    yield name, means(rows)
    yield f"{name}, worst", [round(min(s.psnr for s in row.scores.values()), 2) for row in rows]


def upscale(methods: list[Method], data: Path, scale: int) -> Measured:
    for name in ("Set5", "Set14", "BSD100", "Urban100"):
        clean = cases(data / "upscale" / name, "upscale", scale)
        yield name, means(benchmark.run(methods, clean, "upscale", scale))
    clean = cases(data / "upscale" / "Set14", "upscale", scale)
    saved = ((name, through_jpeg(source), truth) for name, source, truth in clean)
    yield JPEG, means(benchmark.run(methods, saved, "upscale", scale))


def dehaze(methods: list[Method], data: Path, scale: int) -> Measured:
    for name in ("SOTS-outdoor-21", "SOTS-indoor-4", "O-HAZE-1"):
        hazy = cases(data / "haze" / name, "dehaze")
        yield name, means(benchmark.run(methods, hazy, "dehaze", scale))
    yield from untouched("clear targets", methods, data / "haze" / "SOTS-outdoor-21", "dehaze")
    real = [layouts.read_rgb(path) for path in layouts.pictures(data / "haze" / "real")]
    yield "haze left", [round(fmean(haze_left(m.restore(x)) for x in real), 4) for m in methods]


def derain(methods: list[Method], data: Path, scale: int) -> Measured:
    folder = data / "rain" / "Rain100L"
    yield "Rain100L", means(benchmark.run(methods, cases(folder, "derain"), "derain", scale))
    yield from untouched("dry targets", methods, folder, "derain")
    with av.open(data / "video" / "rain-yard.mp4") as video:
        frames = [
            np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)  # stored sideways
            for frame in video.decode(video=0)
        ]
    # The camera is still, so the median over half a second is the scene without its rain.
    real = (
        (str(n), frames[n], np.median(frames[n - 7 : n + 8], 0).astype(np.uint8))
        for n in range(20, 341, 40)
    )
    before, *rows = benchmark.run([baseline("derain", scale), *methods], real, "derain", scale)
    yield "real rain gain", [round(row.mean.psnr - before.mean.psnr, 4) for row in rows]


def chosen(names: list[str], data: Path) -> Iterator[tuple[str, int, str, Method]]:
    """The task, scale, key in scores.json and method of all that `names` ask for."""
    for model in catalogue.shipped():
        if not names or model.name in names or model.path.stem in names:
            one = method(model.task, model.name, model.scale)
            yield model.task, model.scale, model.path.stem, one
    if "baselines" in names:
        for scale in (2, 3, 4):
            yield "upscale", scale, f"bicubic-x{scale}", baseline("upscale", scale)
        for task in ("dehaze", "derain"):
            yield task, 1, f"input-{task}", baseline(task, 1)
    if "authors" in names:
        for task in ("dehaze", "derain"):
            theirs = str(data / "checkpoints" / f"wacv_gcanet_{task}.pth")
            yield task, 1, f"authors-{task}", method(task, theirs, 1)


def update(found: dict[str, dict[str, Any]], path: Path = SCORES) -> None:
    """Merge `found` into the file's tables."""
    scores = json.loads(path.read_text()) if path.exists() else {"format": FORMAT}
    scores |= {key: scores.get(key, {}) | figures for key, figures in found.items()}
    with whole_file(path) as partial:
        partial.write_text(json.dumps(scores, indent=1) + "\n")


def into_cards(scores: dict[str, dict[str, Any]]) -> None:
    for model in catalogue.shipped():
        if own := scores.get(model.path.stem):
            brief = {
                name: str(Score(**figure)) if isinstance(figure, dict) else round(figure, 2)
                for name, figure in own.items()
            }
            write(replace(model, card=model.card | {"scores": brief}))


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the shipped models.")
    parser.add_argument("data", type=Path, help="the folder of test sets")
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: all that are shipped")
    parser.add_argument("--scores", type=Path, default=SCORES, help="the file to update")
    args = parser.parse_args()
    known = {name for model in catalogue.shipped() for name in (model.name, model.path.stem)}
    known |= {"baselines", "authors"}
    if unknown := set(args.models) - known:
        parser.error(f"unknown: {', '.join(unknown)}; use {', '.join(sorted(known))}")

    # Methods of one task and scale share the reading and shrinking of the pictures.
    jobs = sorted(chosen(args.models, args.data), key=lambda job: job[:3])
    for (task, scale), group in groupby(jobs, lambda job: job[:2]):
        methods = {key: one for *_, key, one in group}
        measure = {"upscale": upscale, "dehaze": dehaze, "derain": derain}[task]
        found: dict[str, dict[str, Any]] = {key: {} for key in methods}
        for name, figures in measure(list(methods.values()), args.data, scale):
            for key, figure in zip(methods, figures, strict=True):
                found[key][name] = figure
                print(f"{key:16}{name:22}{figure}", flush=True)
        update(found | {"precision": {key: m.precision for key, m in methods.items()}}, args.scores)
        if args.scores == SCORES:
            into_cards(found)


if __name__ == "__main__":
    main()
