"""What it costs to plan a file and to schedule it on a cluster.

    python benchmarks/cluster.py [FILES]

The client and the scheduler share this process, so its CPU time is all that a job does in one
place. The two workers only copy tiny pictures.
"""

import sys
import tempfile
import time
from pathlib import Path

from distributed import LocalCluster
from PIL import Image

from unveil.batch.job import Job
from unveil.batch.layout import Layout
from unveil.settings import Settings


def main(files: int = 2000) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
    ):
        for index in range(files):
            Image.new("RGB", (8, 8)).save(Path(scratch, f"{index}.png"))
        layout = Layout([Path(scratch)], Path(scratch, "results"), "upscale")

        started = time.process_time()
        job = Job(Settings.of("upscale", long_side=8), layout)
        planned = time.process_time()
        outcomes = job.run(lambda share: None, cluster.scheduler_address)
        assert sum(not outcome.error for outcome in outcomes) == files
        scheduling = (time.process_time() - planned) / files

    print(f"planning    {(planned - started) / files * 1000:.2f} ms of CPU a file")
    print(f"scheduling  {scheduling * 1000:.2f} ms of CPU a file")
    print(f"That feeds {1 / scheduling:.0f} workers that take a second a file.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
