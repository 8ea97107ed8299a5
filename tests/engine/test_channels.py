"""What happens to pixels of every kind on their way through a network."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from unveil.engine import bands
from unveil.engine.chain import Chain
from unveil.engine.holes import avoid
from unveil.engine.levels import measure_levels, whole_range
from unveil.evaluate.metrics import psnr
from unveil.raster import Raster
from unveil.settings import TASKS, Settings

every_task = pytest.mark.parametrize("task", TASKS)


def restored(task, pixels, scale=2, **fields):
    size = {"scale": scale, "model": "fast"} if task == "upscale" else {}
    chain = Chain(Settings.of(task, precision="float32", **size))
    return chain.apply(replace(Raster.of(pixels), **fields)).array()


def grown(mask, like):
    scale = len(like) // len(mask)
    return mask.repeat(scale, 0).repeat(scale, 1)


def disc(height=48, width=64):
    rows, columns = np.mgrid[:height, :width]
    return np.hypot(rows - height / 2, columns - width / 2) < height / 3


@every_task
def test_grey_is_the_mean_of_its_rgb_twin(task, thumbnail):
    grey = thumbnail()[..., 1:2]
    twin = restored(task, grey.repeat(3, 2)).mean(2, keepdims=True)
    assert np.abs(restored(task, grey) - twin).max() < 0.5


@every_task
@pytest.mark.parametrize("dimming", [1, 4, 20])
@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 1), (np.float64, 1)])
def test_a_deep_photo_looks_like_its_8_bit_twin(task, dimming, dtype, white, thumbnail):
    photo = thumbnail("hazy") // dimming
    result = restored(task, (photo * (white / 255)).astype(dtype))
    assert result.dtype == dtype
    assert np.abs(result * (255 / white) - restored(task, photo)).max() < 0.51


def test_a_dark_photo_with_all_16_bits_is_not_stretched(thumbnail):
    dark = (thumbnail() * 25.7).astype(np.uint16)
    assert measure_levels(Raster.of(dark)) == whole_range(dark.dtype)


@every_task
@pytest.mark.parametrize(
    ("dtype", "white"), [(np.uint16, 4095), (np.uint16, 1023), (np.float32, 255), (np.int32, 4095)]
)
def test_sensor_data_is_scaled_for_the_network_and_back(task, dtype, white, thumbnail):
    photo = thumbnail("hazy")
    result = restored(task, np.rint(photo * (white / 255)).astype(dtype))
    assert result.dtype == dtype
    assert psnr(result * (255 / white), restored(task, photo)) > 45


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [(np.uint16, 2, 30000), (np.float32, 0.1, 280), (np.int16, 9, -900)],
)
def test_data_far_from_zero_gains_detail_and_keeps_its_level(dtype, gain, offset, thumbnail):
    grey = thumbnail()[..., 1:2]
    result = restored("upscale", (grey * float(gain) + offset).astype(dtype))
    assert psnr((result.astype(float) - offset) / gain, restored("upscale", grey)) > 33


@every_task
def test_a_float_highlight_is_kept_and_dims_nothing(task, thumbnail):
    photo = thumbnail("hazy").astype(np.float32) / 255
    photo[20:22, 30:32] = 1
    sunny = photo.copy()
    sunny[20:22, 30:32] = 5000
    result, plain = restored(task, sunny), restored(task, photo)
    assert result.max() > 4990
    assert np.abs(result - plain)[: len(result) // 3].max() < 1e-4


@every_task
def test_what_is_hidden_never_shows(task, thumbnail):
    photo, inside = thumbnail(), disc()[..., None]
    on_black, on_green = (
        restored(task, np.dstack([np.where(inside, photo, back), inside * 255]).astype(np.uint8))
        for back in ((0, 0, 0), (0, 255, 0))
    )
    shown = on_black[..., 3] > 0
    assert np.array_equal(on_black[shown], on_green[shown])
    assert on_green[0, 0].tolist() == [0, 255, 0, 0]


@pytest.mark.parametrize("scale", [2, 2.5])
def test_a_sprite_has_no_fringe_and_its_alpha_grows_with_it(scale):
    sprite = np.where(disc()[..., None], (220, 60, 40, 255), 0).astype(np.uint8)
    result = restored("upscale", sprite, scale).astype(int)
    flat = restored("upscale", np.full((48, 64, 3), (220, 60, 40), np.uint8), scale)
    assert np.abs(result[..., :3] - flat)[result[..., 3] > 0].max() <= 2
    alpha = Image.fromarray(sprite[..., 3]).resize(result.shape[1::-1], Image.Resampling.BICUBIC)
    assert psnr(result[..., 3], np.asarray(alpha)) > 40


@pytest.mark.parametrize(("dtype", "opaque"), [(np.uint16, 255), (np.float32, 1)])
def test_alpha_never_passes_opaque(dtype, opaque):
    alpha = restored("upscale", (disc()[..., None].repeat(4, 2) * opaque).astype(dtype))[..., 3]
    assert (alpha.min(), alpha.max()) == (0, opaque)


@every_task
@pytest.mark.parametrize(
    ("dtype", "gain", "nodata"),
    [(np.uint8, 1, 0), (np.uint8, 1, 255), (np.int16, 16, -9999), (np.float32, 1 / 255, np.nan)],
)
def test_no_data_stays_and_is_never_created(task, dtype, gain, nodata, thumbnail):
    harsh = (thumbnail() * 3.0 - 200).clip(1, 254)  # the network overshoots these edges
    pixels = (np.dstack([harsh, harsh[..., 0]]) * gain).astype(dtype)
    absent = np.repeat(~disc()[..., None], 4, 2)
    absent[24, 32, 1] = absent[20, 30, 3] = True
    pixels[absent] = nodata
    result = restored(task, pixels, alpha=False, nodata=nodata)
    assert np.array_equal(np.isnan(result) | (result == nodata), grown(absent, result))


@every_task
def test_undeclared_nan_does_not_spread(task, thumbnail):
    photo = np.where(disc()[..., None], thumbnail() / 255, np.nan).astype(np.float32)
    result = restored(task, photo)
    assert np.array_equal(np.isfinite(result), grown(np.isfinite(photo), result))
    assert np.array_equal(result, restored(task, photo, nodata=np.nan), equal_nan=True)


@every_task
def test_the_value_of_no_data_changes_nothing(task, thumbnail):
    photo, inside = thumbnail("hazy").astype(np.float32), disc()[..., None]
    low, high = (restored(task, np.where(inside, photo, v), nodata=v) for v in (-9999, 2.0**100))
    valid = grown(disc(), low)
    assert np.array_equal(low[valid], high[valid])


@every_task
def test_a_picture_with_nothing_in_it_comes_back_so(task):
    assert not restored(task, np.zeros((9, 7, 4), np.uint16)).any()
    assert not restored(task, np.zeros((9, 7, 3), np.float32), nodata=0).any()


@every_task
def test_other_bands_are_only_resampled(task, thumbnail):
    photo, infrared = thumbnail(), thumbnail("bay")[..., 0] * disc()
    result = restored(task, np.dstack([photo, infrared]), alpha=False)
    assert np.array_equal(result[..., :3], restored(task, photo))
    plain = Image.fromarray(infrared).resize(result.shape[1::-1], Image.Resampling.BILINEAR)
    assert np.abs(result[..., 3] - np.asarray(plain, int)).max() <= 1


@every_task
def test_the_height_of_bands_leaves_no_trace(task, thumbnail, monkeypatch):
    pixels = np.dstack([thumbnail(height=120, width=24), disc(120, 24) * np.uint8(255)])
    whole = restored(task, pixels, 1.7)
    monkeypatch.setattr(bands, "BAND_PIXELS", 1)
    banded = restored(task, pixels, 1.7, bands=lambda: iter(np.array_split(pixels, 17)))
    assert np.abs(banded.astype(int) - whole).max() <= 1


@pytest.mark.parametrize("nodata", [0.0, 1.0, -9999.0])
def test_a_float_steps_off_no_data_by_very_little(nodata):
    samples = np.array([nodata], np.float32)
    avoid(samples, nodata)
    assert 0 < abs(samples[0] - nodata) < 1e-5 * max(abs(nodata), 1)
