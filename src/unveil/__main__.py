"""The process around the command."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

_RESTORING = {"upscale", "dehaze", "derain", "restore"}


def start() -> NoReturn:
    """Run the command line. Starting and ending is most of the time that a small picture takes."""
    restoring = not _RESTORING.isdisjoint(sys.argv[1:2])
    if restoring:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's threads would only spin
        gc.set_threshold(10_000)  # imports make many objects and no garbage
        # OpenVINO does without its converter, which is half of the time that it takes to import.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

    from unveil.cli.app import main

    status = main()
    if restoring:
        # Every file is closed by now. An orderly exit would take the models apart, and after
        # Ctrl-C it would wait for any encoder that cannot be interrupted.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


if __name__ == "__main__":
    start()
