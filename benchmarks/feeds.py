"""Video, and a cluster."""

import time
from argparse import Namespace
from collections import deque
from functools import partial
from pathlib import Path

import av

import unveil
from benchmarks import inputs
from benchmarks.timing import Table, command, process, race, seconds, timed
from unveil.raster import Pixels

FRAMES = 150


def _pan(height: int, width: int) -> list[Pixels]:
    """A camera that never rests, so that no measurement serves two frames."""
    scene = inputs.photo(height + FRAMES, width + 3 * FRAMES, "hazy")
    return [scene[n : n + height, 3 * n : 3 * n + width].copy() for n in range(FRAMES)]


def _clip(frames: list[Pixels], path: Path) -> Path:
    with av.open(path, "w") as container:
        track = container.add_stream("libx264", 30, {"preset": "veryfast"})
        track.height, track.width, _ = frames[0].shape
        for frame in frames:
            container.mux(track.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(track.encode())
    return path


def video(asked: Namespace, scratch: Path) -> Table:
    """Frames a second, on a panning shot"""
    yield "job", "`unveil.stream`", "the command, MP4 to MP4", "`ffmpeg` to the same size"
    for label, task, scale, (height, width) in (
        ("`fast` ×2, 640×360", "upscale", 2, (360, 640)),
        ("dehazing, 1280×720", "dehaze", 1, (720, 1280)),
    ):
        frames, size = _pan(height, width), {"scale": scale} if scale > 1 else {}
        source, target = _clip(frames, scratch / "clip.mp4"), scratch / "result.mp4"
        feed = partial(timed, lambda: deque(unveil.stream(frames, task, **size), 0))  # noqa: B023
        (live,) = race([feed], 2)
        ours = command(task, source, "-o", target, *(f"--{k}={v}" for k, v in size.items()))
        resize = f"scale={width * scale}:{height * scale}"
        encode = "-vf", resize, "-preset", "veryfast"
        plain = process("ffmpeg", "-v", "error", "-y", "-i", source, *encode, target)
        yield label, *(f"{FRAMES / spent:.1f}" for spent in (live, ours.seconds, plain.seconds))


def cluster(asked: Namespace, scratch: Path) -> Table:
    """CPU time that scheduling takes for each file, with two workers"""
    from distributed import LocalCluster

    yield "the command", "the scheduler", "files a second that the slower of them allows"
    pixels, costs = inputs.photo(16, 16), []
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as local:  # type: ignore[arg-type]
        # The difference between two jobs leaves out what it costs to start one.
        for count in (20, 20, 520):
            for index in range(count):
                inputs.jpeg(pixels, scratch / "photos" / f"{index}.jpg")
            job = "upscale", scratch / "photos", "-o", scratch / "results", "--model", "fast"
            began = time.process_time()  # the scheduler runs in this process
            client = command(*job, "--cluster", local.scheduler_address).cpu_seconds
            costs.append((client, time.process_time() - began))
    each = [(many - few) / 500 for few, many in zip(costs[1], costs[2], strict=True)]
    yield *map(seconds, each), f"{1 / max(each):.0f}"
