"""The command, from its start to its last file."""

import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import unveil
from benchmarks import inputs
from benchmarks.timing import Table, command, process, race, seconds, timed
from unveil.machine import cores

JOBS = {"photo": "upscale", "fast": "upscale", "gcanet-dehaze": "dehaze", "gcanet-derain": "derain"}
SIZES = {"64×64": (64, 64), "1280×720": (720, 1280), "4000×3000": (3000, 4000)}
IMPORTS = "import openvino, pyvips"
COPY = f"{IMPORTS}, sys; pyvips.Image.new_from_file(sys.argv[1]).write_to_file(sys.argv[2])"
FILES = 500


def _job(model: str, source: Path, target: Path) -> list[object]:
    return [JOBS[model], source, "-o", target, "--model", model]


def start(asked: Namespace, scratch: Path) -> Table:
    """The command against a bare Python process"""
    yield "command", "time", "a process that only", "its time", "ratio"
    small = inputs.jpeg(inputs.photo(64, 64), scratch / "small.jpg")
    large = inputs.jpeg(inputs.photo(3000, 4000, "hazy"), scratch / "large.jpg")
    target = scratch / "result.jpg"
    rows = [(model, "64×64", small, "imports OpenVINO and pyvips", IMPORTS) for model in JOBS]
    rows.append(("gcanet-dehaze", "4000×3000", large, "imports those and copies the JPEG", COPY))
    for model, size, source, what, code in rows:
        job, bare = _job(model, source, target), [sys.executable, "-c", code, source, target]
        command(*job)  # fills the cache of compiled graphs
        ours, theirs = race(
            [lambda j=job: command(*j).seconds, lambda b=bare: process(*b).seconds],  # type: ignore[misc]
            asked.rounds,
        )
        yield f"`{model}`, {size}", seconds(ours), what, seconds(theirs), f"{ours / theirs:.2f}"


def folder(asked: Namespace, scratch: Path) -> Table:
    """500 JPEGs of mixed sizes, from 96 to 320 pixels a side"""
    yield "model", "the command", "the engine alone, on decoded arrays", "ratio"
    sides = np.random.default_rng(0).integers(96, 321, (FILES, 2))
    arrays = [inputs.photo(*size, inputs.CLEAN[n % 4]) for n, size in enumerate(sides)]
    for index, pixels in enumerate(arrays):
        inputs.jpeg(pixels, scratch / "photos" / f"{index}.jpg")
    for model in ("photo", "gcanet-derain", "gcanet-dehaze"):
        restore = partial(unveil.restore, task=JOBS[model], model=model)
        restore(arrays[0])
        with ThreadPoolExecutor(cores() + 1) as pool:
            engine = timed(lambda: sum(r.size for r in pool.map(restore, arrays)))  # noqa: B023
        whole = command(*_job(model, scratch / "photos", scratch / "results")).seconds
        yield f"`{model}`", seconds(whole), seconds(engine), f"{whole / engine:.2f}"


def sizes(asked: Namespace, scratch: Path) -> Table:
    """Every job at three sizes, upscaling by 4"""
    yield "model", "input", "Python, on arrays", "per megapixel", "command, on JPEGs", "its memory"
    for model, task in JOBS.items():
        for label, (height, width) in SIZES.items():
            pixels = inputs.photo(height, width)
            work = partial(timed, partial(unveil.restore, pixels, task, model))
            quick = height < 1000 or task == "dehaze"
            (python,) = race([work], 1 + asked.rounds * quick)
            source = inputs.jpeg(pixels, scratch / "photo.jpg")
            cost = command(*_job(model, source, scratch / "result.jpg"))
            times = python, python / (height * width / 1e6), cost.seconds
            yield f"`{model}`", label, *map(seconds, times), f"{cost.megabytes:.0f} MB"


def memory(asked: Namespace, scratch: Path) -> Table:
    """Dehazing very large JPEGs with the command"""
    yield "megapixels", "time", "per megapixel", "peak memory"
    for height, width in ((3000, 4000), (5000, 6000), (10000, 12000)):
        source = inputs.jpeg(inputs.photo(height, width, "hazy"), scratch / "large.jpg")
        cost, area = command("dehaze", source, "-o", scratch / "result.jpg"), height * width / 1e6
        times = cost.seconds, cost.seconds / area
        yield f"{area:.0f}", *map(seconds, times), f"{cost.megabytes:.0f} MB"
