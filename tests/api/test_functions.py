from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import unveil
from unveil.api import functions
from unveil.settings import TASKS

MAKER = 271


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    task=st.sampled_from(TASKS),
    height=st.integers(1, 40),
    width=st.integers(1, 40),
    channels=st.sampled_from([(), (1,), (2,), (3,), (4,), (6,)]),
    dtype=st.sampled_from(["u1", "<u2", ">u2", "i2", "f2", "<f4", ">f4", "f8"]),
    tile=st.none() | st.integers(16, 48),
    scale=st.floats(1, 2),
)
def test_any_array_gives_its_own_kind(task, height, width, channels, dtype, tile, scale):
    dtype, scale = np.dtype(dtype), scale if task == "upscale" else None
    white = 1 if dtype.kind == "f" else np.iinfo(dtype).max
    slope = np.add.outer(np.linspace(0.2, 0.5, height), np.linspace(0, 0.3, width))
    array = (np.multiply.outer(slope, np.ones(channels)) * white).astype(dtype)
    before = array.copy()
    model = "fast" if scale else None
    result = unveil.restore(array, task, model, scale=scale, tile=tile, precision="float32")
    size = [int(side * (scale or 1) + 0.5) for side in (height, width)]
    assert (result.shape, result.dtype) == ((*size, *channels), dtype)
    assert result.min() >= 0 and result.max() <= white
    assert task == "dehaze" or abs(result.mean(dtype=float) - array.mean(dtype=float)) < white / 10
    assert np.array_equal(array, before)
    assert result.flags.writeable and not np.shares_memory(result, array)


@pytest.mark.parametrize(
    "laid_out",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        lambda a: a.repeat(2, 1)[:, ::2],
        lambda a: a.transpose(2, 0, 1).copy().transpose(1, 2, 0),
        lambda a: a.astype(a.dtype.newbyteorder()),
        lambda a: np.broadcast_to(a, a.shape),
    ],
)
@pytest.mark.parametrize("task", ["dehaze", "upscale"])
def test_layout_changes_nothing(laid_out, task, thumbnail):
    photo = thumbnail(height=16, width=24).astype(np.uint16) * 256
    options = {"precision": "float32"} | (
        {"scale": 2, "model": "fast"} if task == "upscale" else {}
    )
    expected = unveil.restore(photo, task, **options)
    assert np.array_equal(unveil.restore(laid_out(photo), task, **options), expected)


def test_an_unchanged_result_is_still_a_copy(thumbnail):
    photo = thumbnail()
    for result in (unveil.dehaze(photo, strength=0), unveil.upscale(photo, long_side=10)):
        assert np.array_equal(result, photo) and not np.shares_memory(result, photo)


@pytest.mark.parametrize(
    "wrong", [np.full((4, 4), np.nan), np.full((4, 4, 3), np.inf), np.zeros((0, 4)), [[1, 2]], None]
)
def test_what_is_no_picture_is_refused(wrong):
    with pytest.raises(unveil.UsageError):
        unveil.derain(wrong)


def test_eight_threads_each_get_their_own_result(thumbnail):
    calls = [
        (TASKS[n % 3], thumbnail(name, 32 + n // 6, 40))
        for n, name in enumerate(
            ["bay", "dry", "hazy", "osprey", "palace", "rainy", "small", "bay"]
        )
    ]
    expected = [unveil.restore(photo, task) for task, photo in calls]
    together = Barrier(8)

    def repeatedly(call):
        together.wait()
        return [unveil.restore(call[1], call[0]) for _ in range(4)]

    with ThreadPoolExecutor(8) as pool:
        for results, right in zip(pool.map(repeatedly, calls), expected, strict=True):
            assert all(np.array_equal(result, right) for result in results)


@pytest.fixture
def tagged(tmp_path, thumbnail):
    exif = Image.Exif()
    exif[MAKER] = "a camera"
    Image.fromarray(thumbnail()).save(tmp_path / "in.png", exif=exif)
    return tmp_path / "in.png"


@pytest.mark.parametrize("strip", [False, True])
def test_a_pillow_image_gives_a_pillow_image(tagged, strip, thumbnail):
    with Image.open(tagged) as image:
        result = unveil.dehaze(image, strength=0.8, strip=strip)
    assert np.array_equal(result, unveil.dehaze(thumbnail(), strength=0.8))
    assert (MAKER in result.getexif()) != strip


@pytest.mark.parametrize("strip", [False, True])
def test_a_path_gives_a_picture_that_no_longer_needs_it(tagged, strip, thumbnail):
    picture = unveil.derain(tagged, strip=strip)
    assert isinstance(picture, unveil.Picture)
    tagged.unlink()
    picture.save(tagged)
    with Image.open(tagged) as saved:
        assert np.array_equal(saved, unveil.derain(thumbnail()))
        assert (MAKER in saved.getexif()) != strip


def test_a_large_result_is_streamed_to_the_same_pixels(tagged, monkeypatch):
    loaded = unveil.derain(unveil.dehaze(str(tagged)))
    monkeypatch.setattr(functions, "LOADED_BYTES", 0)
    assert np.array_equal(unveil.derain(unveil.dehaze(tagged)), loaded)
