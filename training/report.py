"""Write docs/results.md from scores.json, and draw docs/images from the samples.

Usage: python training/report.py [--scores FILE] [--docs FOLDER]
"""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import Any

from score import JPEG, SCORES, through_jpeg

from unveil.degrade.resample import bicubic
from unveil.evaluate.benchmark import case
from unveil.evaluate.compare import compare
from unveil.evaluate.layouts import Pair, read_rgb
from unveil.evaluate.methods import lineup
from unveil.evaluate.metrics import Score
from unveil.evaluate.published import SETS, SOURCES, published
from unveil.evaluate.sheet import SIDE, Box, Panel, save

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "samples"
UPSCALERS = ("aidn", "photo", "fast")
UPSCALE_SETS = [name for name, (task, _) in SETS.items() if task == "upscale"]
ABLATION = "ablation on Set5"
VARIANTS = {
    "neither": {"gct": False, "ram": False},
    "gct": {"gct": True, "ram": False},
    "ram": {"gct": False, "ram": True},
    "both": {"gct": True, "ram": True},
}

Scores = dict[str, Any]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def cell(figure: dict[str, float] | float) -> str:
    if isinstance(figure, dict):
        return str(Score(**figure)) if figure.get("ssim") else f"{figure['psnr']:.2f}"
    return f"{figure:.2f}"


def measured(scores: Scores, labels: dict[str, str], measures: Sequence[str]) -> list[list[str]]:
    """A row for each key of `labels` that has been scored."""
    return [
        [label, scores["precision"][key] or "", *(cell(scores[key][name]) for name in measures)]
        for key, label in labels.items()
        if key in scores
    ]


def papers(scale: int, sets: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The published scores of each model, in the form that scores.json has."""
    found: dict[str, dict[str, Any]] = {}
    for row in published(scale):
        if row.set in sets:
            found.setdefault(row.model, {})[row.set] = {"psnr": row.psnr, "ssim": row.ssim}
    return found


def upscalers(scale: int) -> dict[str, str]:
    ours = {f"{name}-x{scale}": f"**`{name}`**" for name in UPSCALERS}
    return ours | {f"bicubic-x{scale}": "bicubic"}


def upscaling(scores: Scores, scale: int) -> str:
    rows, theirs = measured(scores, upscalers(scale), UPSCALE_SETS), papers(scale, UPSCALE_SETS)
    for name in sorted(theirs, key=lambda name: -theirs[name]["Set5"]["psnr"]):
        rows.append([name, "published", *(cell(theirs[name][s]) for s in UPSCALE_SETS)])
    text = f"### ×{scale}\n\n{table(['model', 'precision, or source', *UPSCALE_SETS], rows)}"
    if ours := scores.get(f"aidn-x{scale}"):
        gaps = (f"{ours[s]['psnr'] - theirs['AIDN'][s]['psnr']:+.2f} on {s}" for s in UPSCALE_SETS)
        text += f"\n\n`aidn` against the paper's AIDN, in dB: {', '.join(gaps)}."
    return text


def ablation(scores: Scores) -> str:
    """From {"budget": words, "neither": {set: score}, "gct": ..., "ram": ..., "both": ...}."""
    if not (runs := scores.get("ablation")):
        return ""
    sets, theirs = list(runs["both"]), papers(2, [ABLATION])
    rows = [
        [
            *("yes" if used else "no" for used in VARIANTS[key].values()),
            *(cell(runs[key][name]) for name in sets),
            cell(theirs[key][ABLATION]),
        ]
        for key in VARIANTS
    ]
    return (
        f"\n### The paper's ablation\n\nEach variant had the same budget: {runs['budget']}."
        " The paper's runs were far longer.\n\n"
        f"{table(['GCT', 'RAM', *sets, 'the paper, Set5 ×2'], rows)}\n"
    )


def weather(scores: Scores, task: str, measures: Sequence[str]) -> dict[str, str]:
    labels = {
        f"gcanet-{task}": f"**`gcanet-{task}`**",
        f"authors-{task}": "the GCANet authors' checkpoint",
        f"input-{task}": "the input",
    }
    theirs = (row for row in published(1) if SETS[row.set][0] == task)
    return {
        task: table(["model", "precision", *measures], measured(scores, labels, measures)),
        f"{task}_published": ", ".join(f"{r.model} {r.psnr:.2f} on {r.set}" for r in theirs),
    }


def results(scores: Scores) -> str:
    """The text of docs/results.md."""
    jpeg = [
        [f"×{scale}", *row]
        for scale in (4, 2)
        for row in measured(scores, upscalers(scale), [JPEG])
    ]
    haze = ["SOTS-outdoor-21", "SOTS-indoor-4", "O-HAZE-1", "clear targets", "clear targets, worst"]
    rain = ["Rain100L", "dry targets", "dry targets, worst", "real rain gain"]
    return Template((HERE / "results.md.in").read_text("utf-8")).substitute(
        weather(scores, "dehaze", [*haze, "haze left"]) | weather(scores, "derain", rain),
        upscale_source=SOURCES["upscale"],
        upscale="\n\n".join(upscaling(scores, scale) for scale in (4, 3, 2)),
        jpeg=table(["scale", "model", "precision", "Set14"], jpeg),
        ablation=ablation(scores),
    )


def draw(folder: Path) -> None:
    """The crop sheets, and the README's picture."""
    enlarge, dehaze = lineup("upscale", UPSCALERS, 4), lineup("dehaze", ["gcanet-dehaze"], 1)
    derain = lineup("derain", ["gcanet-derain"], 1)
    hazy, bay, rainy, dry, tower = (
        read_rgb(SAMPLES / f"{name}.jpg") for name in ("hazy", "bay", "rainy", "dry", "tower-1888")
    )
    _, palace, palace_truth = case(Pair("", None, SAMPLES / "palace.jpg"), 4)
    _, osprey, osprey_truth = case(Pair("", None, SAMPLES / "osprey.jpg"), 4)
    head = [Box(66, 20, 32, 32)]
    sheets = {
        "upscale": compare(enlarge, palace, palace_truth, "upscale", 4, [Box(52, 96, 32, 32)])
        + compare(enlarge, osprey, osprey_truth, "upscale", 4, head)
        + compare(enlarge, through_jpeg(osprey), osprey_truth, "upscale", 4, head),
        "historical": compare(enlarge, tower, None, "upscale", 4, [Box(125, 240, 64, 64)]),
        "dehaze": compare(dehaze, hazy, None, "dehaze", 1)
        + compare(dehaze, bay, None, "dehaze", 1),
        "derain": compare(
            derain, rainy, dry, "derain", 1, [Box(40, 260, 128, 128), Box(440, 150, 128, 128)]
        ),
    }
    for name, rows in sheets.items():
        save(rows, folder / f"{name}.jpg", 160 if name == "dehaze" else SIDE)

    default = lineup("upscale", ["photo"], 4)
    jobs = {
        "upscale": ("bicubic, 4 times", default, osprey, 4, Box(36, 16, 90, 80)),
        "dehaze": ("simulated haze", dehaze, bicubic(hazy, 320, 480), 1, Box(60, 0, 360, 320)),
        "derain": ("simulated rain", derain, rainy, 1, Box(330, 110, 360, 320)),
    }
    before: list[Panel] = []
    after: list[Panel] = []
    for task, (title, methods, source, scale, box) in jobs.items():
        [[_, plain, restored]] = compare(methods, source, None, task, scale, [box])
        before.append(replace(plain, title=title))
        after.append(replace(restored, title=f"unveil {task}"))
    save([before, after], folder / "before-after.jpg", side=320)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the page of results, and its pictures.")
    parser.add_argument("--scores", type=Path, default=SCORES)
    parser.add_argument("--docs", type=Path, default=HERE.parent / "docs")
    args = parser.parse_args()
    draw(args.docs / "images")
    (args.docs / "results.md").write_text(results(json.loads(args.scores.read_text())), "utf-8")


if __name__ == "__main__":
    main()
