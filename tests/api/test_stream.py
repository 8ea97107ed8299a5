import itertools
import threading

import numpy as np
import pytest

import unveil


def scene(seed, height=48, width=64):
    blocks = np.random.default_rng(seed).integers(110, 220, (6, 8, 3), np.uint8)
    return blocks[np.arange(height) * 6 // height][:, np.arange(width) * 8 // width]


def test_each_result_comes_before_the_next_frame_is_taken():
    taken = []
    feed = (taken.append(n) or scene(0) for n in itertools.count())
    for count, _ in zip(range(1, 4), unveil.stream(feed, task="dehaze"), strict=False):
        assert len(taken) == count


def test_a_still_feed_gives_what_a_picture_does():
    alone = unveil.dehaze(scene(0)).astype(int)
    assert all(abs(frame - alone).max() <= 1 for frame in unveil.stream([scene(0)] * 10))


def test_size_and_kind_may_change():
    frames = [scene(0), scene(0, 30, 41), scene(0)[..., 0], scene(0) / np.float32(255)]
    results = list(unveil.stream(frames, task="dehaze"))
    assert [(r.shape, r.dtype) for r in results] == [(f.shape, f.dtype) for f in frames]
    assert np.array_equal(results[1], unveil.dehaze(frames[1]))


def test_the_default_upscaler_is_the_fast_one():
    (large,) = unveil.stream([scene(0)], task="upscale", scale=2)
    assert np.array_equal(large, unveil.upscale(scene(0), 2, model="fast"))


def test_mistakes_are_refused_plainly():
    with pytest.raises(unveil.UsageError, match="task"):
        unveil.stream([], task="sharpen")
    with pytest.raises(unveil.UsageError, match="NoneType"):
        list(unveil.stream([None]))


def test_a_feed_that_outruns_it_is_dropped_and_counted():
    started, ended = threading.Event(), threading.Event()

    def camera():
        frame = np.zeros((8, 8, 3), np.uint8)  # filled again and again
        yield frame
        started.wait()
        for number in range(1, 50):
            frame[:] = number
            yield frame
        frame[:] = 255
        ended.set()

    results = unveil.stream(camera(), drop=True, strength=0)
    first = next(results)
    started.set()
    ended.wait()
    assert [frame.max() for frame in (first, *results)] == [0, 49]
    assert results.dropped == 48


@pytest.mark.parametrize("drop", [False, True])
def test_the_feed_s_own_error_reaches_the_reader(drop):
    def camera():
        yield scene(0)
        raise ConnectionError("unplugged")

    results = unveil.stream(camera(), drop=drop, strength=0)
    next(results)
    with pytest.raises(ConnectionError, match="unplugged"):
        next(results)


def test_leaving_the_loop_stops_the_reading():
    readers = []

    def camera():
        readers.append(threading.current_thread())
        yield from itertools.repeat(scene(0))

    for _ in unveil.stream(camera(), drop=True, strength=0):
        break
    readers[0].join(60)
    assert not readers[0].is_alive()
