"""`-`, through real pipes."""

import io
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import av
import numpy as np
import pytest

from unveil import UnveilError, UsageError
from unveil.api.video import pipe
from unveil.settings import Settings

TIMES = np.random.default_rng(0).integers(20, 60, 80).cumsum().tolist()


def live(output, video):
    output.container_options.update(live="1", cluster_time_limit="0")


@pytest.fixture
def feed(monkeypatch):
    """Sends the chunks that an iterable gives to standard input."""
    reading, writing = os.pipe()

    def send(chunks):
        with suppress(BrokenPipeError), os.fdopen(writing, "wb", 0) as sender:
            for chunk in chunks:
                sender.write(chunk)

    with ThreadPoolExecutor(1) as pool, os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield lambda chunks: pool.submit(send, chunks)


class Receiver:
    """A standard output that cannot seek."""

    def __init__(self, heard=lambda data: None):
        self.buffer, self.data, self._heard = self, b"", heard

    def isatty(self):
        return False

    def write(self, data):
        self.data += bytes(data)
        self._heard(self.data)
        return len(data)

    def flush(self):
        pass


def run(monkeypatch, receiver, source=None, **settings):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", receiver)
        return pipe(Settings.of("dehaze", strength=0, **settings), source, None)


@pytest.mark.parametrize(
    ("name", "format", "codec"),
    [("in.mkv", None, None), ("in.ts", "mkv", "hevc"), ("in.webm", "webm", "av1")],
)
def test_pipe_to_pipe_keeps_frames_times_and_sound(clips, feed, monkeypatch, name, format, codec):
    given = clips.read(clips.make(name, TIMES, sounds=[True]))
    feed([given.path.read_bytes()])
    run(monkeypatch, receiver := Receiver(), format=format, codec=codec)
    result = clips.read(io.BytesIO(receiver.data))
    assert result.times == given.times
    assert len(result.sounds[0]) == len(given.sounds[0])
    with av.open(io.BytesIO(receiver.data)) as file, given.opened() as original:
        heard, played = (list(each.decode(audio=0))[20].to_ndarray() for each in (file, original))
    assert np.array_equal(heard, played)
    assert abs(result.quarters(40) - given.quarters(40)).mean() < 3


def test_a_redirected_file_may_have_its_index_at_the_end(clips, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (80, 64, 64, 3), np.uint8)
    given = clips.read(clips.make(times=TIMES, picture=noise.__getitem__, sounds=[True]))
    with given.path.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        result = clips.restore(None)
    assert (result.times, result.sounds) == (given.times, given.sounds)


def test_frames_leave_before_the_feed_ends(clips, feed, monkeypatch):
    options = {"tune": "zerolatency"}
    data = clips.make("in.mkv", TIMES, options=options, setup=live).read_bytes()
    enough = threading.Event()

    def heard(received):
        with suppress(av.FFmpegError), av.open(io.BytesIO(received)) as file:
            if sum(packet.size > 0 for packet in file.demux()) >= sent - 3:
                enough.set()

    with av.open(io.BytesIO(data)) as file:
        sent, pause = 60, [packet.pos for packet in file.demux()][60]

    def chunks():
        yield data[:pause]
        assert enough.wait(60)
        yield data[pause:]

    sending = feed(chunks())
    run(monkeypatch, Receiver(heard))
    sending.result()


def test_a_cut_off_feed_is_reported_and_what_came_is_kept(clips, feed):
    data = clips.make("in.mkv", TIMES, sounds=[True], setup=live).read_bytes()
    feed([data[: len(data) * 3 // 4]])
    with pytest.raises(UnveilError, match="cut off"):
        clips.restore(None)
    assert 30 < len(clips.read(clips.folder / "results" / "out.mp4").frames) < len(TIMES)


@pytest.mark.parametrize("data", [b"", b"words, not video\n" * 50])
def test_a_feed_without_video_is_refused(clips, feed, data):
    feed([data])
    with pytest.raises(UnveilError, match="Standard input"):
        clips.restore(None)


def test_mp4_is_refused_for_a_pipe(clips, monkeypatch):
    with pytest.raises(UsageError, match="mkv"):
        run(monkeypatch, Receiver(pytest.fail), clips.make(), format="mp4")


def test_a_reader_that_leaves_ends_the_job(clips, monkeypatch):
    def leave(received):
        if len(received) > 1500:
            raise BrokenPipeError

    threads = threading.active_count()
    with pytest.raises(BrokenPipeError):
        run(monkeypatch, Receiver(leave), clips.make(times=TIMES))
    assert threading.active_count() == threads
