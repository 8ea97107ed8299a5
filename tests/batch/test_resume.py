import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from unveil.batch.job import Job
from unveil.batch.layout import Layout
from unveil.settings import Settings

QUICK = "upscale in --model fast --scale 2 -o"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def stopped_after(count, how, *more):
    """Run the command until `out` holds `count` files, and give its status and standard error."""
    line = [sys.executable, "-m", "unveil", *QUICK.split(), "out", *more]

    def heeding_ctrl_c():  # a test that runs in the background inherits a deaf ear
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        line, stderr=subprocess.PIPE, text=True, preexec_fn=heeding_ctrl_c
    ) as job:
        while job.poll() is None and len(list(Path("out").glob("*"))) < count:
            time.sleep(0.01)
        job.send_signal(how)
        return job.wait(), job.stderr.read()


def abandoned(overwrite=False, **settings):
    """Leave a dehazing job of `in` unfinished after its first file."""
    job = Job(Settings.of("dehaze", **settings), Layout([Path("in")], Path("out"), ""), overwrite)
    with closing(job.run(lambda share: None)) as outcomes:
        next(outcomes)


@posix
def test_a_job_stopped_again_and_again_ends_as_an_unbroken_one(pictures, unveil, contents):
    pictures(*(f"in/{n}.png" for n in range(1000)))
    first, *later = sorted(random.Random(4).sample(range(2, 800), 4))
    status, errors = stopped_after(first, signal.SIGINT)
    assert status == 130 and "--resume" in errors and "Traceback" not in errors
    assert [path.suffix for path in Path("out").glob(".*")] == [".json"]
    for count in later:
        assert stopped_after(count, signal.SIGKILL, "--resume")[0] == -signal.SIGKILL
    assert unveil(QUICK, "out", "--resume")[0] == unveil(QUICK, "unbroken")[0] == 0
    assert contents("out") == contents("unbroken")


def test_resuming_does_only_what_is_missing(pictures, unveil, contents):
    pictures("in/a.png", "in/b.png", "out/a.png")
    kept = contents("out")["a.png"] + b"as it was"
    Path("out/a.png").write_bytes(kept)
    assert unveil("dehaze in -o out --resume")[0] == 0
    assert (sorted(contents("out")), contents("out")["a.png"]) == (["a.png", "b.png"], kept)


def test_resuming_does_not_take_results_for_inputs(pictures, unveil, contents):
    pictures("a.png", "a_dehaze.png", "b.png")
    assert unveil("dehaze a.png a_dehaze.png b.png --resume")[0] == 0
    assert sorted(contents()) == ["a.png", "a_dehaze.png", "b.png", "b_dehaze.png"]


def test_resuming_with_other_settings_is_refused(pictures, unveil, contents):
    pictures(*(f"in/{n}.png" for n in range(9)))
    abandoned(strength=0.5, threads=1)
    before = contents()
    for other in ("dehaze", "derain --strength 0.5", "dehaze --strength 0.5 --format jpeg"):
        status, errors = unveil(f"{other} in -o out --resume")
        assert status == 2 and "other settings" in errors
    assert contents() == before
    assert unveil("dehaze in -o out --resume --strength 0.5 --tile 64")[0] == 0
    assert contents("out").keys() == contents("in").keys()


def test_resuming_goes_on_replacing_what_was_to_be_overwritten(pictures, unveil, contents):
    pictures(*(f"in/{n}.png" for n in range(9)))
    Path("out").mkdir()
    for name in contents("in"):
        Path("out", name).write_bytes(b"old")
        os.utime(Path("out", name), (1e9, 1e9))
    abandoned(overwrite=True, threads=1)
    assert b"old" in contents("out").values()
    assert unveil("dehaze in -o out --resume")[0] == unveil("dehaze in -o fresh")[0] == 0
    assert contents("out") == contents("fresh")


def test_a_damaged_record_is_reported(pictures, unveil):
    pictures("in/a.png")
    abandoned()
    next(Path("out").glob(".*.json")).write_text("[")
    status, errors = unveil("dehaze in -o out --resume")
    assert status == 2 and "damaged" in errors
