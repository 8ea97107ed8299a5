"""Repeat the AIDN paper's ablation at a small budget, and put its scores into scores.json.

Usage: python training/ablate.py PHOTOS DATA RUNS

A variant whose run in RUNS is finished is only scored.
"""

import argparse
from pathlib import Path
from threading import Event

from report import VARIANTS
from score import cases, means, update

from unveil.evaluate import benchmark
from unveil.evaluate.methods import method
from unveil.models.catalogue import RUN_RESULT
from unveil.train import job
from unveil.train.recipe import load_recipe

SCALE, STEPS = 2, 1000


def main() -> None:
    parser = argparse.ArgumentParser(description="Train and score AIDN without its two modules.")
    parser.add_argument("photos", type=Path, help="the training photos")
    parser.add_argument("data", type=Path, help="the folder of test sets")
    parser.add_argument("runs", type=Path, help="a folder for the four runs")
    args = parser.parse_args()
    methods = []
    for name in VARIANTS:
        network = {"scale": SCALE} | VARIANTS[name]
        recipe = load_recipe("aidn", steps=STEPS, megapixels=300, network=network)
        run, device = args.runs / name, job.pick_device("auto")
        if not (run / RUN_RESULT).exists():
            job.train(recipe, args.photos, run, device, lambda *_: None, Event(), resume=True)
        methods.append(method("upscale", str(run), SCALE, precision="float32"))
    found: dict[str, dict] = {name: {} for name in VARIANTS}
    for title in ("Set5", "Set14"):
        pairs = cases(args.data / "upscale" / title, "upscale", SCALE)
        rows = benchmark.run(methods, pairs, "upscale", SCALE)
        for name, figure in zip(VARIANTS, means(rows), strict=True):
            found[name][title] = figure
    budget = f"{STEPS:,} steps of the `aidn` recipe at ×{SCALE}, from random weights, with one seed"
    update({"ablation": {"budget": budget} | found})


if __name__ == "__main__":
    main()
