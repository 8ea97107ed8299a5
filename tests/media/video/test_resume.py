import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from unveil.errors import Cancelled, UsageError

TIMES = np.random.default_rng(0).integers(20, 60, 120).cumsum().tolist()
KILLED = """
import os, sys
from pathlib import Path
from unveil.api.video import restore_video
from unveil.settings import Settings
die = lambda share: share > 0.5 and os.kill(os.getpid(), 9)
restore_video(Settings.of("dehaze", strength=0, threads=1), *map(Path, sys.argv[1:]), die)
"""


def interrupt(clips, source, name, at=0.6, **settings):
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        clips.restore(
            source,
            name,
            progress=lambda share: share > at and cancel.set(),
            cancel=cancel,
            **{"threads": 1} | settings,
        )
    (journal,) = (clips.folder / "results").glob(".*")
    return journal


def finish(clips, source, name, **settings):
    """The result, and how many frames were made for it."""
    shares = []
    result = clips.restore(source, name, progress=shares.append, **{"threads": 1} | settings)
    assert shares == sorted(shares) and shares[-1] == 1
    assert not any(name.startswith(".") for name in clips.left())
    return result, len(shares) - 1


def assert_same(resumed, unbroken):
    assert (resumed.times, resumed.sounds) == (unbroken.times, unbroken.sounds)
    for number in range(len(unbroken.frames)):
        assert abs(resumed.quarters(number) - unbroken.quarters(number)).mean() < 4


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_job_goes_on_from_near_where_it_stopped(clips):
    source = clips.make(times=TIMES, sounds=[True])
    command = [sys.executable, "-c", KILLED, source, clips.folder / "results" / "out.mp4"]
    assert subprocess.run(command, timeout=300).returncode == -signal.SIGKILL
    assert "out.mp4" not in clips.left()
    resumed, made = finish(clips, source, "out.mp4")
    assert 55 < made < 80
    assert_same(resumed, clips.restore(source, "unbroken.mp4"))


@pytest.mark.parametrize(
    ("source", "name", "codec"),
    [
        ("in.mkv", "out.mov", "hevc"),
        ("in.ts", "out.webm", "vp9"),
        ("in.avi", "out.mp4", "av1"),
        ("in.h264", "out.mkv", "ffv1"),
    ],
)
def test_every_codec_resumes_even_twice(clips, source, name, codec):
    options = {"crf": "8", "g": "12", "x264-params": "open-gop=1"}
    sounds = [] if source == "in.h264" else [True]
    source = clips.make(source, range(0, 6000, 40), options=options, sounds=sounds)
    if not sounds:  # a bare stream does not know its length
        cancel, seen = threading.Event(), []
        with pytest.raises(Cancelled):
            clips.restore(
                source,
                name,
                progress=lambda share: seen.append(share) or (len(seen) > 70 and cancel.set()),
                cancel=cancel,
                codec=codec,
                threads=1,
            )
    else:
        interrupt(clips, source, name, 0.4, codec=codec)
        interrupt(clips, source, name, 0.9, codec=codec)
    resumed, made = finish(clips, source, name, codec=codec)
    assert made < 120
    assert_same(resumed, clips.restore(source, f"unbroken-{name}", codec=codec))


def test_a_torn_journal_costs_only_its_end(clips):
    source = clips.make(times=TIMES, sounds=[True])
    journal = interrupt(clips, source, "out.mp4", 0.9)
    kept = journal.read_bytes()
    journal.write_bytes(kept[:-700] + bytes(300) + kept[-400:-5])
    resumed, made = finish(clips, source, "out.mp4")
    assert 20 < made < 70
    assert_same(resumed, clips.restore(source, "unbroken.mp4"))


@pytest.mark.parametrize("change", ["settings", "input", "version"])
def test_frames_from_another_job_are_discarded(clips, change):
    source = clips.make(
        times=TIMES, setup=lambda output, video: output.metadata.update(title="AAA")
    )
    journal, status = interrupt(clips, source, "out.mp4"), source.stat()
    if change == "input":  # neither its size nor its date gives it away
        source.write_bytes(source.read_bytes().replace(b"AAA", b"BBB"))
        os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    if change == "version":
        journal.write_bytes(journal.read_bytes().replace(b"journal 1", b"journal 2"))
    result, made = finish(clips, source, "out.mp4", quality=79 if change == "settings" else None)
    assert made == len(result.frames) == len(TIMES)
    assert "not used" in result.notes[0]


def test_a_mistyped_second_try_loses_nothing(clips):
    source = clips.make(times=TIMES)
    interrupt(clips, source, "out.mp4")
    with pytest.raises(UsageError):
        clips.restore(source, codec="h246")
    assert finish(clips, source, "out.mp4")[1] < 70


def test_a_job_that_is_stopped_before_any_frame_leaves_nothing(clips):
    (cancel := threading.Event()).set()
    with pytest.raises(Cancelled):
        clips.restore(clips.make(), cancel=cancel)
    assert clips.left() == []


def test_dehazing_joins_without_a_step(clips):
    dice = np.random.default_rng(0)
    noisy = [
        clips.picture() // 3 + dice.integers(130, 150, (32, 48, 3), np.uint8) for _ in range(34)
    ]
    source = clips.make(times=range(0, 34 * 40, 40), picture=noisy.__getitem__)
    settings = {"strength": 1, "codec": "ffv1"}
    interrupt(clips, source, "out.mkv", 0.85, **settings)
    resumed, made = finish(clips, source, "out.mkv", **settings)
    unbroken, _ = finish(clips, source, "unbroken.mkv", **settings)
    assert 0 < made < 8
    assert abs(resumed.rgb(-made) - unbroken.rgb(-made)).mean() < 0.3
