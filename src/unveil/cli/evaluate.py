"""`unveil evaluate`."""

import json as jsonlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unveil.cli import options
from unveil.cli.figures import Task, WholeScale, refuse_overwriting
from unveil.cli.progress import bar, printable
from unveil.errors import UsageError
from unveil.files import whole_file


def evaluate(
    task: Task,
    folder: Annotated[
        Path,
        Argument(
            metavar="FOLDER",
            help="Holds input/ and target/; or, for upscaling, HR/ or just clean pictures.",
        ),
    ],
    model: options.Models = None,
    scale: WholeScale = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a page with plots and the worst pictures."),
    ] = None,
    strength: options.Strength = 1.0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    tile: options.Tile = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    json: options.Json = False,
) -> None:
    """Score models by PSNR and SSIM, beside doing nothing."""
    from unveil.evaluate import benchmark, layouts, methods
    from unveil.evaluate.metrics import protocol
    from unveil.models.catalogue import DEFAULTS

    if report:
        if report.suffix.lower() not in (".html", ".htm"):
            raise UsageError(
                f"the report is a web page, and {report} is not; end its name in .html"
            )
        refuse_overwriting(report, overwrite)
    names = model or [DEFAULTS[task]]
    scale = methods.choose_scale(task, scale, names, layouts.pairs(folder)[0])
    found = layouts.pairs(folder, scale)
    benchmark.check(found, task, scale)
    chosen = methods.lineup(
        task, names, scale,
        strength=strength, device=device, precision=precision, threads=threads, tile=tile,
    )  # fmt: skip
    with bar("Scoring", len(found), quiet) as update:
        cases = (benchmark.case(pair, scale) for pair in found)
        rows = benchmark.run(chosen, cases, task, scale, update)

    if json:
        summary = {"task": task, "scale": scale, "pictures": len(found)}
        rest = {"baseline": rows[0].as_json(), "others": [row.as_json() for row in rows[2:]]}
        print(jsonlib.dumps(summary | rows[:2][-1].as_json() | rest))
    else:
        job = f"{task} ×{scale}" if scale > 1 else task
        print(printable(f"{folder}: {job}, {protocol(len(found), task, scale)}"))
        labels = [printable(row.method.name) for row in rows]
        width = max(map(len, ["model", *labels]))
        print(f"{'model':{width}}  precision  PSNR, dB    SSIM")
        for label, row in zip(labels, rows, strict=True):
            used, mean = row.method.precision or "-", row.mean
            print(f"{label:{width}}  {used:9}  {mean.psnr:8.2f}  {mean.ssim:6.4f}")
    if report:
        from unveil.evaluate.report import page

        with whole_file(report) as partial:
            partial.write_text(page(folder, task, scale, found, rows), "utf-8", "backslashreplace")
