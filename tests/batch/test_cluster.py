"""On a real scheduler with two worker processes, all on the loopback address."""

import logging
import socket
from pathlib import Path

import pytest

from unveil.errors import UnveilError
from unveil.settings import Settings

distributed = pytest.importorskip("distributed")
import dask  # noqa: E402

from unveil.batch import cluster  # noqa: E402

QUICK = "upscale in --model fast --scale 2 -o"
FRAIL_WORKER = """
import os, signal
from unveil.batch import cluster
from unveil.files import partial_path

def attempt(settings, item, sound=cluster.attempt):
    partial = partial_path(item.target)
    if item.source.stem == "always" or (item.source.stem == "5-once" and not partial.exists()):
        partial.write_text("half a result")
        os.kill(os.getpid(), signal.SIGKILL)
    return sound(settings, item)

cluster.attempt = attempt
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    (folder / "frail.py").write_text(FRAIL_WORKER)
    with (
        # The scheduler gives up at the first death, so every retry is the job's own.
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(folder),
            preload=[str(folder / "frail.py")],
            silence_logs=logging.CRITICAL,
        ) as local,
    ):
        yield local.scheduler_address


def test_another_version_is_refused_at_the_start(address, pictures, unveil, contents, monkeypatch):
    pictures("in/a.png")
    monkeypatch.setattr(cluster, "__version__", "0.0.1")
    status, errors = unveil(QUICK, "out", "--cluster", address)
    assert (status, errors.count("\n"), contents("out")) == (1, 1, {})
    assert "not 0.0.1" in errors


def test_storage_that_workers_cannot_see_is_refused(address, tmp_path):
    with (
        cluster.connect(address, Settings.of("dehaze"), tmp_path) as workers,
        pytest.raises(UnveilError, match=r"cannot see .*unmounted"),
    ):
        workers.check([Path("unmounted")])


def test_lost_workers_cost_only_the_file_that_kills_them(address, pictures, unveil, contents):
    pictures(*(f"in/{n}.png" for n in range(20)), "in/5-once.png")
    assert unveil(QUICK, "here")[0] == 0
    pictures("in/always.png")
    status, errors = unveil(QUICK, "out", "--cluster", address)
    assert status == 1 and "in/always.png: It killed its worker" in errors
    assert contents("out") == contents("here")


def test_an_absent_scheduler_is_reported(pictures, unveil, monkeypatch):
    pictures("in/a.png")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, errors = unveil(QUICK, "out", "--cluster", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert (status, errors.count("\n")) == (1, 1) and "No Dask scheduler" in errors
    assert not Path("out").exists()
