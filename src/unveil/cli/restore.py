"""The commands that restore files: upscale, dehaze, derain, and restore for a chain."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from unveil.cli import options as o
from unveil.errors import UsageError
from unveil.settings import Settings

STREAM = Path("-")
_SCRIPT = "As in the GCANet authors' script: "


def restore(
    inputs: o.Inputs = [],  # noqa: B006
    task: Annotated[
        list[str] | None, Option(help="upscale, dehaze or derain. Repeat it for a chain.")
    ] = None,
    output: o.Output = None,
    model: o.Models = None,
    scale: o.Scale = None,
    width: o.Width = None,
    height: o.Height = None,
    long_side: o.LongSide = None,
    strength: o.Strength = 1.0,
    format: o.Format = None,
    quality: o.Quality = None,
    codec: o.Codec = None,
    strip: o.Strip = False,
    overwrite: o.Overwrite = False,
    resume: o.Resume = False,
    dry_run: o.DryRun = False,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    threads: o.Threads = None,
    tile: o.Tile = None,
    cluster: o.Cluster = None,
    quiet: o.Quiet = False,
    json: o.Json = False,
    network: Annotated[Literal["GCANet"] | None, Option(help=_SCRIPT + "its network.")] = None,
    indir: Annotated[Path | None, Option(help=_SCRIPT + "gives NAME_TASK.png.")] = None,
    outdir: Annotated[Path | None, Option(help=_SCRIPT + "the results' folder.")] = None,
    gpu_id: Annotated[
        int | None, Option("--gpu_id", min=-1, help=_SCRIPT + "a GPU, or -1 for the CPU.")
    ] = None,
) -> None:
    """Run several tasks in turn, decoding and encoding each file once."""
    as_script = bool(network or indir or outdir)
    if as_script:
        if output and outdir:
            raise UsageError("-o and --outdir both name the output; give only one.")
        inputs = [*inputs, indir] if indir else inputs
        task, output, format = (
            task or ["dehaze"],
            output or outdir or Path("output"),
            format or "png",
        )
    if gpu_id is not None:
        device = "cpu" if gpu_id < 0 else "cuda"
        if gpu_id >= 0:
            os.environ["CUDA_VISIBLE_DEVICES"] = str(gpu_id)
    if not inputs:
        raise UsageError("There is no INPUT; name a picture, a video or a folder.")
    settings = Settings.of(
        task or [],
        model,
        scale=scale,
        width=width,
        height=height,
        long_side=long_side,
        strength=strength,
        format=format,
        quality=quality,
        codec=codec,
        strip=strip,
        device=device,
        precision=precision,
        threads=threads,
        tile=tile,
    )

    from unveil.cli.cores import limited

    with limited(None if cluster else threads):
        from unveil.cli import jobs

        if STREAM in (*inputs, output):
            if len(inputs) > 1 or resume or dry_run or cluster or json:
                raise UsageError(
                    "`-` is one video in a pipe; give no other input, and leave out "
                    "--resume, --dry-run, --cluster and --json."
                )
            source, target = (None if path == STREAM else path for path in (inputs[0], output))
            jobs.pipe(settings, source, target, overwrite, quiet)
            return
        layout = jobs.Layout(inputs, output, "_".join(settings.tasks), as_script)
        job = jobs.Job(settings, layout, overwrite, resume)
        if dry_run:
            jobs.rehearse(job, quiet, json)
        else:
            jobs.perform(job, cluster, quiet, json)


def _one_task(task: str, summary: str, without: tuple[str, ...]) -> Callable[..., None]:
    """`restore` for one task, less the options that mean nothing to it."""

    @wraps(restore)
    def command(**given: Any) -> None:
        restore(task=[task], **given)

    hidden = {"task", "network", "indir", "outdir", "gpu_id", *without}
    shown = [p for p in inspect.signature(restore).parameters.values() if p.name not in hidden]
    command.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    command.__name__, command.__doc__ = task, summary
    return command


_SIZES = ("scale", "width", "height", "long_side")
upscale = _one_task("upscale", "Enlarge pictures and video.", ("strength",))
dehaze = _one_task("dehaze", "Clear pictures and video of haze and fog.", _SIZES)
derain = _one_task("derain", "Clear pictures and video of rain streaks.", _SIZES)
