import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import unveil
from unveil.degrade.dice import Dice
from unveil.degrade.kinds import degradation
from unveil.engine.runner import open_runner
from unveil.evaluate.metrics import psnr, score
from unveil.models import catalogue, weights
from unveil.models.model import RANGE, USUAL_STATE
from unveil.nn import build

FAMILIES = ["photo", "fast", "gcanet-dehaze", "gcanet-derain"]
LOCAL = ["photo", "fast", "gcanet-derain"]
DAMAGE = {"upscale": "bicubic", "dehaze": "haze", "derain": "rain"}


def restored(name, pixels, **settings):
    return unveil.restore(pixels, catalogue.load(name).task, name, device="cpu", **settings)


def sky(height, width):
    """An even ramp of about a quarter of a level a pixel, in 0-255."""
    down, across = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j][..., None]
    return np.array([110, 160, 235]) + down * np.array([12, 9, 4]) + 3 * across


@pytest.mark.parametrize("name", FAMILIES)
def test_the_default_precision_loses_next_to_nothing(name, thumbnail):
    model, losses = catalogue.load(name), []
    damage = degradation({"name": DAMAGE[model.task]}, model.scale)
    for seed, photo in enumerate(("palace", "bay", "dry", "osprey")):
        side = 160 if model.scale > 1 else 96
        clean = torch.tensor(thumbnail(photo, side, side)).permute(2, 0, 1)[None] / 255
        source, truth = (
            (batch[0].permute(1, 2, 0) * 255).round().byte().numpy()
            for batch in damage(clean, Dice(seed, 1))
        )
        exact, usual = (
            score(restored(name, source, precision=kind), truth, model.task, model.scale).psnr
            for kind in ("float32", "auto")
        )
        losses.append(exact - usual)
    assert np.mean(losses) <= (0.07 if model.scale > 1 else 0.1)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_flat_colour_keeps_its_level_up_to_the_border(name):
    for colour in ((0, 0, 0), (255, 255, 255), (128, 128, 128), (255, 0, 0), (90, 140, 220)):
        assert np.all(restored(name, np.full((9, 11, 3), colour, np.uint8)) == colour)


@pytest.mark.parametrize("name", LOCAL)
def test_black_and_white_stay_pure_beside_a_photo(name, thumbnail):
    pixels, scale = thumbnail("palace", 24, 48), catalogue.load(name).scale
    pixels[:, :16], pixels[:, -16:] = 0, 255
    result = restored(name, pixels)
    assert np.all(result[:, : 11 * scale] == 0)
    assert np.all(result[:, -11 * scale :] == 255)


@pytest.mark.parametrize("name", FAMILIES)
def test_grey_takes_no_tint(name, thumbnail):
    result = restored(name, thumbnail("hazy", 24, 32)[..., [1, 1, 1]])
    assert np.all(result == result[..., :1])


@pytest.mark.parametrize("name", FAMILIES)
def test_a_sky_does_not_band(name):
    ramp = sky(48, 32)
    result = restored(name, ramp.round().astype(np.uint8)).astype(int)
    exact = restored(name, ramp.round().astype(np.uint8), precision="float32")
    assert np.abs(result - exact).max() <= 1
    if name in LOCAL:  # dehazing may stretch the steps that are there
        assert np.abs(np.diff(result, axis=0)).max() <= 1
        deep = restored(name, (ramp * 257).round().astype(np.uint16)) / 257
        assert np.abs(np.diff(deep, 2, axis=0))[4:-4].max() < 0.02


def test_deep_pictures_get_float32_unless_told_otherwise():
    model = catalogue.load("fast")
    assert open_runner(model, "cpu", deep=True).precision == "float32"
    assert (
        open_runner(model, "cpu", "int8", deep=True).precision
        == open_runner(model, "cpu").precision
    )


@pytest.mark.parametrize("name", ["photo", "gcanet-derain"])
def test_bfloat16_is_close_to_float32(name, thumbnail):
    pixels = thumbnail("rainy", 30, 40)
    exact = restored(name, pixels, precision="float32")
    assert psnr(restored(name, pixels, precision="bfloat16"), exact) >= 50


def test_all_shipped_models_that_work_on_tiles_are_calibrated():
    assert all(m.precision == "int8" for m in catalogue.shipped() if not m.geometry.overview)


def test_int8_is_right_without_vnni(tmp_path, thumbnail):
    np.save(tmp_path / "in.npy", pixels := thumbnail("rainy", 30, 40))
    script = (
        "import numpy, unveil\n"
        f"for task, name in {[(catalogue.load(name).task, name) for name in LOCAL]}:\n"
        "    numpy.save(name, unveil.restore(numpy.load('in.npy'), task, name, device='cpu'))"
    )
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=older, check=True)
    for name in LOCAL:
        assert psnr(np.load(tmp_path / f"{name}.npy"), restored(name, pixels)) >= 50


def test_fitted_kernels_bring_int8_nearer_on_another_photo(tmp_path, thumbnail, monkeypatch):
    shipped, agreement = catalogue.load("fast"), {}
    # As many pixels as the manual asks for: one photo's ranges would clip another.
    photos = np.stack([thumbnail(name, 150, 150) for name in ("palace", "osprey", "bay")])
    batch = torch.tensor(photos).permute(0, 3, 1, 2) / 255
    monkeypatch.setattr("unveil.models.calibration.LEAST_AGREEMENT", 0)
    monkeypatch.setattr("unveil.models.calibration.FEW_WEIGHTS", 0)
    for enough in (0, 200):
        monkeypatch.setattr("unveil.models.calibration.GOOD_AGREEMENT", enough)
        path, pixels = tmp_path / f"{enough}.safetensors", thumbnail("dry", 64, 64)
        weights.save(path, weights.network(shipped), shipped.network, "upscale", {}, batch)
        exact = restored(path, pixels, precision="float32")
        agreement[enough] = psnr(restored(path, pixels), exact)
    assert agreement[200] > agreement[0] + 1


def test_weights_that_int8_would_harm_are_not_calibrated(tmp_path):
    torch.manual_seed(0)
    network = build(config := {"name": "Plain", "scale": 2, "width": 8, "depth": 3})
    network.tail.weight.data *= 3000
    model = weights.describe(tmp_path, network, config, "upscale", {}, torch.rand(4, 3, 16, 16))
    assert model.precision == "bfloat16"
    assert not any(key.startswith(RANGE) for key in model.tensors())


def test_gates_that_follow_the_picture_are_measured_in_int8_too(tmp_path, thumbnail, monkeypatch):
    monkeypatch.setattr("unveil.models.calibration.STATE_AGREEMENT", 200)
    shipped, pixels = catalogue.load("aidn"), thumbnail("palace", 24, 24)
    batch = torch.tensor(pixels).permute(2, 0, 1)[None] / 255
    path = tmp_path / "mine.safetensors"
    weights.save(path, weights.network(shipped), shipped.network, "upscale", {}, batch)
    model = catalogue.load(path)
    assert (model.precision, USUAL_STATE in model.tensors()) == ("int8", False)
    assert psnr(restored(path, pixels), restored("aidn", pixels, precision="float32")) >= 44
