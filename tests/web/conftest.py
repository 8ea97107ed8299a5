import io
import threading
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from PIL import Image

from unveil.errors import Cancelled
from unveil.web import jobs
from unveil.web.limits import Limits
from unveil.web.server import open_server


@pytest.fixture
def serve():
    """Starts a server in a thread, and gives a client that has it as `.server`."""
    with ExitStack() as stack:

        def start(host="127.0.0.1", token=None, models=(), machine=None, **limits):
            opened = open_server(host, 0, token, models, machine or {}, Limits(**limits))
            server = stack.enter_context(opened)
            thread = threading.Thread(target=server.serve_forever)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            address = f"http://127.0.0.1:{server.listener.getsockname()[1]}"
            client = httpx.Client(base_url=address, timeout=120, trust_env=False, verify=False)
            client.server = server
            return stack.enter_context(client)

        yield start


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture(scope="session")
def photo():
    """Makes the bytes of a small, smooth picture, which differs with `seed`."""

    def make(format="png", seed=0, size=(40, 24), **options):
        coarse = np.random.default_rng(seed).integers(90, 230, (3, 5, 3), np.uint8)
        file = io.BytesIO()
        Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC).save(file, format, **options)
        return file.getvalue()

    return make


@pytest.fixture
def gate(monkeypatch):
    """Holds every job half way, until `gate.set()`. `gate.cancelled` tells of one that stopped."""
    gate, restore_file = threading.Event(), jobs.restore_file
    gate.reached, gate.cancelled = threading.Event(), threading.Event()

    def held(settings, source, target, progress, cancel):
        progress(0.5)
        gate.reached.set()
        while not gate.wait(0.01):
            if cancel.is_set():
                gate.cancelled.set()
                raise Cancelled
        return restore_file(settings, source, target, progress, cancel)

    monkeypatch.setattr(jobs, "restore_file", held)
    return gate
