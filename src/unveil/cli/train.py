"""`unveil train` and `unveil degrade`."""

import signal
from pathlib import Path
from threading import Event
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from unveil.cli import options
from unveil.cli.progress import bar, say
from unveil.errors import UnveilError, UsageError, explain
from unveil.settings import DEFAULT_SCALE

Seed = Annotated[int | None, Option(min=0, help="Decides every random choice. [default: 0]")]
Scale = Annotated[int | None, Option(min=2, max=4, help="For upscaling. [default: 4]")]
DEGRADATIONS = {"upscale": "bicubic", "dehaze": "haze", "derain": "rain"}


def train(
    recipe: Annotated[
        str,
        Argument(
            metavar="RECIPE",
            help="aidn, aidn-paper, photo, fast, gcanet-dehaze, gcanet-derain, or a TOML file.",
        ),
    ],
    data: Annotated[
        Path, Option(metavar="FOLDER", help="Clean photos, or pairs in input/ and target/.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run's folder.")],
    steps: Annotated[int | None, Option(help="Train for this many steps.")] = None,
    minutes: Annotated[float | None, Option(help="Train for this long.")] = None,
    start: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Go on from these weights.")
    ] = None,
    scale: Scale = None,
    batch: Annotated[int | None, Option(help="Patches in a step.")] = None,
    patch: Annotated[int | None, Option(help="A patch's side, in input pixels.")] = None,
    rate: Annotated[float | None, Option(help="The highest learning rate.")] = None,
    seed: Seed = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the run's last save.")] = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a model on your own photos. The run's folder then works as --model."""
    import torch

    from unveil.train import job, team
    from unveil.train.recipe import load_recipe
    from unveil.train.run import Entry

    given = {"steps": steps, "minutes": minutes, "start": start, "batch": batch, "patch": patch}
    changes = given | {"rate": rate, "seed": seed, "network": scale and {"scale": scale}}
    chosen = load_recipe(recipe, **{k: v for k, v in changes.items() if v is not None})
    if threads is not None:
        torch.set_num_threads(max(1, threads))
    quiet, stop, shown = quiet or team.rank() > 0, Event(), None

    def report(done: float, entry: Entry | None) -> None:
        nonlocal shown
        # Until the first step there is nothing to save, so Ctrl-C keeps its usual meaning.
        for number in handlers:
            signal.signal(number, lambda *_: stop.set())
        if entry is not shown and entry and not quiet:
            say(f"step {entry.step}: loss {entry.loss:.5f}, held-out PSNR {entry.psnr:.2f} dB")
        shown = entry
        update(done)

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with bar("Training", quiet=quiet) as update:
            where = job.pick_device(device)
            finished = job.train(chosen, data, output, where, report, stop, resume, overwrite)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not finished:
        say("Stopped and saved. To go on, repeat the command with --resume.")
        raise Exit(130)
    if not quiet:
        say(f"Done. Use the result with --model {output}")


def degrade(
    task: Annotated[
        Literal["upscale", "dehaze", "derain", "bicubic", "camera", "haze", "rain"],
        Argument(metavar="TASK", help="upscale (or bicubic), camera, dehaze or derain."),
    ],
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Clean photos or folders.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="Gets input/ and target/.")
    ],
    scale: Scale = None,
    seed: Seed = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Make pairs for training or testing: shrink photos, or add haze or rain."""
    from unveil.degrade.kinds import degradation
    from unveil.train.pairs import plan, write_pair

    name = DEGRADATIONS.get(task, task)
    shrinks = name in ("bicubic", "camera")
    if scale and not shrinks:
        raise UsageError(f"{name} keeps a picture's size; leave out --scale")
    scale = (scale or DEFAULT_SCALE) if shrinks else 1
    spoil, planned, failed = degradation({"name": name}, scale), plan(inputs, output, overwrite), 0
    with bar("Degrading", len(planned), quiet) as update:
        for done, (pair, photo) in enumerate(planned.items(), 1):
            try:
                write_pair(photo, pair, output, spoil, scale, seed or 0)
            except (UnveilError, OSError) as error:
                say(f"unveil: {explain(error)}")
                failed += 1
            update(done)
    if not quiet:
        say(f"Wrote {len(planned) - failed} of {len(planned)} pairs to {output}.")
    raise Exit(1 if failed else 0)
