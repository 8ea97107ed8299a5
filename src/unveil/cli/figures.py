"""`unveil compare` and `unveil inspect`."""

import json as jsonlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from unveil import settings
from unveil.cli import options
from unveil.cli.progress import printable, say
from unveil.errors import UnveilError, UsageError

if TYPE_CHECKING:
    from unveil.evaluate.sheet import Box, Panel

Task = Annotated[settings.Task, Argument(metavar="TASK", help="upscale, dehaze or derain.")]
WholeScale = Annotated[
    int | None,
    Option(
        min=2, max=settings.MAX_SCALE, help="For upscaling. [default: the pairs', or the model's]"
    ),
]
Sheet = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="The sheet. [default: a PNG beside the picture]"),
]


def compare(
    task: Task,
    picture: Annotated[Path, Argument(metavar="PICTURE", help="The picture to restore.")],
    output: Sheet = None,
    model: options.Models = None,
    scale: WholeScale = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="The right result, to score against.")
    ] = None,
    shrink: Annotated[
        bool, Option("--shrink", help="Take PICTURE as the truth, and upscale a shrunk copy.")
    ] = False,
    crop: Annotated[
        list[str] | None,
        Option(metavar="X,Y,W,H", help="A part of PICTURE, in its pixels. May be repeated."),
    ] = None,
    strength: options.Strength = 1.0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    tile: options.Tile = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw a sheet of enlarged crops from several models, by default all that are shipped."""
    from unveil.evaluate import benchmark, compare, layouts, methods
    from unveil.models import catalogue

    if shrink and (truth or task != "upscale"):
        raise UsageError(
            "--shrink makes an upscaler's input from PICTURE; use it alone, or --truth"
        )
    output = _sheet_path(output, "compare", overwrite, picture, truth)
    names = model or list(dict.fromkeys(m.name for m in catalogue.shipped() if m.task == task))
    pair = layouts.Pair(str(picture), picture, truth) if truth else None
    scale = methods.choose_scale(task, scale, names, pair)
    crops = [_box(text, scale if shrink else 1) for text in crop or []]
    if pair := layouts.Pair(str(picture), None, picture) if shrink else pair:
        benchmark.check([pair], task, scale)
    _, source, right = (
        benchmark.case(pair, scale) if pair else ("", layouts.read_rgb(picture), None)
    )
    chosen = methods.lineup(
        task, names, scale,
        strength=strength, device=device, precision=precision, threads=threads, tile=tile,
    )  # fmt: skip
    _save(compare.compare(chosen, source, right, task, scale, crops), output, quiet)


def inspect(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A name from `unveil models`, or a file.")
    ],
    picture: Annotated[
        Path | None, Argument(metavar="[PICTURE]", help="Draw the network's maps of this picture.")
    ] = None,
    output: Sheet = None,
    scale: Annotated[int | None, Option(help="An upscaler's scale. [default: its largest]")] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    json: options.Json = False,
) -> None:
    """Count a model's parameters and multiply-adds, and draw its feature maps."""
    from unveil.evaluate import layouts, methods
    from unveil.models import catalogue

    if output and not picture:
        raise UsageError("there is nothing to draw; give a PICTURE after the model")
    loaded = catalogue.load(model, scale=scale)
    if not loaded.network:
        raise UsageError(f"{model} is only an ONNX graph; give one of unveil's own models")

    from unveil.evaluate import features

    if picture:
        output = _sheet_path(output, "inspect", overwrite, picture)
        _save(features.heatmaps(loaded, layouts.read_rgb(picture)), output, quiet or json)
    count, work = methods.parameters(loaded), features.multiply_adds(loaded)
    if json:
        facts = {"model": loaded.name, "scale": loaded.scale}
        print(jsonlib.dumps(facts | {"parameters": count, "multiply_adds": work}))
    else:
        height, width = features.FRAME
        print(printable(loaded.name) + (f" ×{loaded.scale}" if loaded.scale > 1 else ""))
        print(f"parameters     {count:,}")
        print(f"multiply-adds  {work / 1e9:,.2f} G for a result of {width}×{height}")


def refuse_overwriting(path: Path, overwrite: bool) -> None:
    if path.is_dir() or (path.exists() and not overwrite):
        remedy = "give a file's name" if path.is_dir() else "give another name, or --overwrite"
        raise UnveilError(f"{path} already exists; {remedy}")


def _sheet_path(
    output: Path | None, command: str, overwrite: bool, picture: Path, truth: Path | None = None
) -> Path:
    from unveil.evaluate.sheet import FORMATS

    output = output or picture.parent / f"{picture.stem}_{command}.png"
    if output.suffix.lower() not in FORMATS:
        raise UsageError(f"a sheet cannot be written as {output}; end its name in .png or .jpg")
    if output.exists() and any(path and output.samefile(path) for path in (picture, truth)):
        raise UsageError(f"{output} is an input, which is never replaced; give another name")
    refuse_overwriting(output, overwrite)
    return output


def _box(text: str, shrink: int) -> Box:
    from unveil.evaluate.sheet import Box

    if not re.fullmatch(r"\d{1,9},\d{1,9}(,[1-9]\d{0,8}){2}", text):
        raise UsageError(f"{text!r} is not a crop; give left,top,width,height, such as 0,0,64,64")
    left, top, width, height = (int(number) // shrink for number in text.split(","))
    return Box(left, top, max(1, width), max(1, height))


def _save(rows: list[list[Panel]], output: Path, quiet: bool) -> None:
    from unveil.evaluate.sheet import save

    save(rows, output)
    if not quiet:
        say(f"Wrote {output}")
