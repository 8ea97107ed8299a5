"""An evaluation as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from unveil.evaluate.benchmark import Row, case
from unveil.evaluate.compare import CROP, compare
from unveil.evaluate.layouts import Pair
from unveil.evaluate.metrics import protocol
from unveil.evaluate.plot import Point, scatter
from unveil.evaluate.published import SETS, SOURCES, Published, benchmark_named, published
from unveil.evaluate.sheet import SIDE, busiest, sheet

WORST = 4


def page(folder: Path, task: str, scale: int, found: Sequence[Pair], rows: Sequence[Row]) -> str:
    """`rows` start with the baseline. The worst pictures are those of the row after it."""
    benchmark = benchmark_named(folder, task)
    papers = [paper for paper in published(scale) if paper.set == benchmark]
    note = "There are no published rows for a folder of this name at this scale."
    if benchmark and papers:
        note, count = SOURCES[task], SETS[benchmark][1]
        if count != len(found):
            note += (
                f" They are for the {count} pictures of {benchmark}, and this folder has"
                f" {len(found)}, so the two kinds of row are not directly comparable."
            )
    floor, *models = rows
    sizes = [
        Point(r.method.name, n / 1000, r.mean.psnr, True)
        for r in models
        if (n := r.method.parameters)
    ]
    sizes += [Point(p.model, p.parameters / 1000, p.psnr, False) for p in papers if p.parameters]
    times = [Point(row.method.name, row.seconds * 1000, row.mean.psnr, True) for row in models]
    line, missing = (floor.method.name, floor.mean.psnr), "<p>No model has this figure.</p>"
    times_scale = f" ×{scale}" if scale > 1 else ""
    template = Template(Path(__file__).with_name("report.html").read_text("utf-8"))
    return template.substitute(
        title=escape(f"{folder.resolve().name}: {task}{times_scale}"),
        protocol=escape(f"Means over {protocol(len(found), task, scale)}."),
        scores=_scores(rows, papers),
        note=escape(note),
        parameters=scatter(sizes, "thousands of parameters") if sizes else missing,
        time=scatter(times, "milliseconds a picture", line) if times else missing,
        judged=escape(rows[:2][-1].method.name),
        worst=_worst(task, scale, found, rows),
    )


def _scores(rows: Sequence[Row], papers: Sequence[Published]) -> str:
    lines = [
        (
            r.mean.psnr,
            r.mean.ssim,
            r.method.name,
            "measured",
            r.method.precision,
            r.method.parameters,
        )
        for r in rows
    ] + [(p.psnr, p.ssim, p.model, "published", None, p.parameters) for p in papers]
    return "\n".join(
        f'<tr class="{source}"><td>{escape(name)}<td>{source}<td>{precision or ""}'
        f"<td>{f'{count / 1000:,.0f} K' if count else ''}"
        f"<td>{psnr:.2f}<td>{f'{ssim:.4f}' if ssim else ''}"
        for psnr, ssim, name, source, precision, count in sorted(lines, key=lambda line: -line[0])
    )


def _worst(task: str, scale: int, found: Sequence[Pair], rows: Sequence[Row]) -> str:
    judged, figures = rows[:2][-1], []
    for pair in sorted(found, key=lambda pair: judged.scores[pair.name].psnr)[:WORST]:
        name, source, truth = case(pair, scale)
        crops = []
        if task != "dehaze":
            error = np.abs(judged.method.restore(source).astype(np.int16) - truth).sum(2)
            by_input_pixel = error.reshape(len(source), scale, -1, scale).sum((1, 3))
            crops = [busiest(by_input_pixel, CROP // scale)]
        panels = compare([row.method for row in rows], source, truth, task, scale, crops)
        sheet(panels, SIDE if crops else SIDE // 2).save(encoded := io.BytesIO(), "PNG")
        data = base64.b64encode(encoded.getvalue()).decode()
        figures.append(
            f"<figure><figcaption>{escape(name)}</figcaption>"
            f'<img alt="Each result for {escape(name)}, beside the truth"'
            f' src="data:image/png;base64,{data}"></figure>'
        )
    return "\n".join(figures)
