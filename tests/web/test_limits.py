import socket
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import pytest
from PIL import Image

from unveil.web.limits import Limits


def stored(client):
    return list(client.server.jobs.folder.iterdir())


def promise(client, length):
    """Announce an upload, send none of it, and give the connection."""
    connection = socket.create_connection(client.server.listener.getsockname(), timeout=60)
    head = f"POST /api/restore HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode())
    return connection


def test_twenty_uploads_at_once_get_their_own_result_or_busy(client, photo, gate):
    together, places = threading.Barrier(20), Limits().queue

    def send(seed):
        together.wait()
        return client.post("/api/restore?scale=2&model=fast", content=photo(seed=seed))

    with ThreadPoolExecutor(20) as pool:
        sent = {pool.submit(send, seed): seed for seed in range(20)}
        refused = [future.result() for future in islice(as_completed(sent), 20 - places)]
        waiting = len(stored(client))
        gate.set()
    assert waiting == places
    for response in refused:
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
        assert "busy" in response.json()["detail"]

    results = {seed: f.result().content for f, seed in sent.items() if f.result().is_success}
    assert len(set(results.values())) == places
    for seed, result in results.items():
        alone = client.post("/api/restore?scale=2&model=fast", content=photo(seed=seed))
        assert result == alone.content


def test_twenty_large_uploads_do_not_gather_in_memory(client, photo, gate):
    client.post("/api/jobs", content=photo())  # so that imports are not counted
    chunks = [photo(), *[bytes(100_000)] * 80]

    def send(_):
        return client.post("/api/jobs", content=iter(chunks)).status_code

    tracemalloc.start()
    with ThreadPoolExecutor(20) as pool:
        answers = set(pool.map(send, range(20)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answers == {202, 503}
    assert peak < 24e6  # of 160 MB sent, and 56 MB taken in


def test_an_oversized_upload_is_refused_before_it_is_sent(client):
    with promise(client, Limits().upload_bytes + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert not stored(client)


def test_an_upload_of_unknown_length_is_cut_off(serve):
    client = serve(upload_bytes=1000)
    assert client.post("/api/jobs", content=iter([bytes(600)] * 3)).status_code == 413
    assert not stored(client)


def test_a_stalled_upload_gives_up_its_place(serve):
    client = serve(upload_pause=0.05)
    with promise(client, 100) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
    assert not stored(client)


def test_hanging_up_cancels_the_job(client, photo, gate):
    with promise(client, len(photo())) as connection:
        connection.sendall(photo())
        gate.reached.wait()
    assert gate.cancelled.wait(60)


@pytest.mark.parametrize(
    ("limit", "most"), [("pixels", 40 * 24), ("side", 40), ("result_pixels", 160 * 96)]
)
def test_pixels_are_limited(serve, photo, limit, most):
    client = serve(**{limit: most})
    assert client.post("/api/jobs", content=photo(size=(41, 24))).status_code == 413
    assert not stored(client)
    assert client.post("/api/jobs", content=photo(size=(40, 24))).status_code == 202


def test_every_frame_counts(serve, photo):
    animation = photo("gif", save_all=True, append_images=[Image.new("RGB", (40, 24))])
    assert serve(pixels=1000).post("/api/jobs", content=animation).status_code == 413


@pytest.mark.parametrize(("limit", "left"), [({"kept_jobs": 2}, 2), ({"kept_bytes": 1}, 1)])
def test_the_oldest_results_make_room(serve, photo, limit, left):
    client, results = serve(**limit), []
    for _ in range(4):
        results.append(f"/api/jobs/{client.post('/api/jobs', content=photo()).json()['id']}/result")
        assert client.get(results[-1]).status_code == 200
    assert [client.get(path).status_code for path in results] == [404] * (4 - left) + [200] * left
    assert len(stored(client)) == left
