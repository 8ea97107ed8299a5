import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from unveil import UsageError
from unveil.engine import gpu, runner
from unveil.engine.cpu import OpenVino
from unveil.engine.runner import Runner, open_runner
from unveil.evaluate.metrics import psnr
from unveil.models import catalogue, weights
from unveil.raster import Raster

FAMILIES = ["photo", "fast", "gcanet-dehaze", "gcanet-derain"]


def restored(one, pixels, **settings):
    raster = Raster.of(pixels)
    return one.apply(raster, one.measure(raster), **settings).array()


def exact(name):
    return open_runner(catalogue.load(name), "cpu", "float32")


def by_torch(model, pixels):
    with torch.no_grad():
        result = weights.network(model)(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)
    return result[0].permute(1, 2, 0).numpy() * 255


@pytest.mark.parametrize("model", catalogue.shipped(), ids=lambda model: model.path.stem)
def test_stored_graphs_agree_with_the_torch_modules(model, thumbnail):
    """If this fails after a change to nn/, run `python -m unveil.models.rebuild`."""
    network, geometry = weights.network(model), model.geometry
    assert all(getattr(network, key) == getattr(geometry, key) for key in list(vars(geometry))[:4])
    for size in ((1, 1), (2, 9), (31, 23)):
        pixels = thumbnail("rainy", *size)
        result = restored(open_runner(model, "cpu", "float32"), pixels)
        assert np.abs(result - by_torch(model, pixels)).max() < 0.52


@pytest.mark.parametrize("name", FAMILIES)
def test_tiles_leave_no_seam(name, thumbnail):
    pixels = thumbnail("rainy", 29, 301)
    for picture in (pixels, pixels.swapaxes(0, 1)):
        whole = restored(exact(name), picture, tile=1000)
        assert psnr(restored(exact(name), picture, tile=64), whole) >= 52


@pytest.mark.parametrize("name", ["fast", "gcanet-derain"])
def test_every_type_in_and_out(name, thumbnail):
    pixels = thumbnail("rainy", 9, 11)
    expected = by_torch(catalogue.load(name), pixels) / 255
    deep = restored(exact(name), pixels.astype(np.uint16) * 257)
    assert deep.dtype == np.uint16
    assert np.abs(deep / 65535 - expected).max() < 1e-4
    assert np.abs(restored(exact(name), pixels, dtype=np.float32) - expected).max() < 1e-4
    assert np.abs(restored(exact(name), pixels / np.float32(255)) - expected).max() < 1e-4


@pytest.mark.parametrize("name", ["gcanet-dehaze", "gcanet-derain"])
def test_strength_scales_the_change(name, thumbnail):
    pixels, one = thumbnail("hazy", 20, 30), open_runner(catalogue.load(name), "cpu")
    assert np.array_equal(restored(one, pixels, strength=0), pixels)
    halfway = (restored(one, pixels) / 2) + pixels / 2
    assert np.abs(restored(one, pixels, strength=0.5) - halfway).max() <= 1


@pytest.mark.parametrize("name", FAMILIES)
def test_threads_change_no_result(name, thumbnail):
    pictures = [thumbnail("palace", 20 + n, 140 - n) for n in range(4)]
    alone, many = (Runner(OpenVino(catalogue.load(name), "auto", n, False)) for n in (1, 3))
    with ThreadPoolExecutor(4) as pool:
        for picture, result in zip(
            pictures, pool.map(lambda pixels: restored(many, pixels), pictures), strict=True
        ):
            assert np.array_equal(result, restored(alone, picture))


@pytest.mark.skipif(sys.platform != "linux", reason="only there is forking the custom")
def test_a_forked_process_can_restore_after_its_parent_has():
    script = (
        "import multiprocessing, numpy, unveil\n"
        "def size(side): return len(unveil.upscale(numpy.zeros((side, 9)), model='fast'))\n"
        "size(1)\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    assert pool.apply_async(size, [2]).get(120) == 8"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_result_streams_and_an_error_in_its_source_arrives():
    pulled = []

    def bands():
        for row in range(2000):
            pulled.append(row)
            yield np.zeros((1, 8, 3), np.uint8)
        raise OSError("cut off")

    source = replace(Raster.of(np.zeros((2000, 8, 3), np.uint8)), bands=bands)
    result = Runner(OpenVino(catalogue.load("fast"), "auto", 2, False)).apply(source, None, tile=50)
    next(result.bands())
    assert len(pulled) < 250
    with pytest.raises(OSError, match="cut off"):
        result.array()


@pytest.fixture
def pretend_gpu(monkeypatch):
    """The PyTorch back end with the CPU as its device, and 1 GB of memory."""
    monkeypatch.setattr(gpu, "_memory", lambda device: 2**30)
    return lambda model, precision="auto", deep=False: gpu.Torch(model, "cpu", precision, deep)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_gpu_back_end_agrees_with_the_cpus(name, pretend_gpu, thumbnail):
    pixels, model = thumbnail("hazy", 14, 20), catalogue.load(name)
    half, full = pretend_gpu(model), pretend_gpu(model, deep=True)
    assert (half.precision, full.precision) == (
        "float32" if "haze" in name else "float16",
        "float32",
    )
    assert half.tile == 256
    expected = restored(exact(name), pixels)
    assert psnr(restored(Runner(half), pixels), expected) >= 55
    assert np.abs(restored(Runner(full), pixels.astype(np.uint16) * 257) / 257 - expected).max() < 1


def test_the_gpu_redoes_a_tile_that_overflows_float16(pretend_gpu, thumbnail):
    model, pixels = catalogue.load("fast"), thumbnail("palace", 8, 8)
    tensors = {key: value.astype(np.float32) for key, value in model.tensors().items()}
    for key in ("layers.0.weight", "layers.0.bias"):
        tensors[key] *= 2**24
    tensors["layers.1.weight"] /= 2**24
    result = restored(Runner(pretend_gpu(replace(model, tensors=lambda: tensors))), pixels)
    assert psnr(result, restored(exact("fast"), pixels)) >= 55


def test_a_missing_gpu_and_int8_on_one_are_refused(pretend_gpu, monkeypatch):
    with pytest.raises(UsageError, match="only on the CPU"):
        pretend_gpu(catalogue.load("fast"), "int8")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UsageError, match="no cuda device"):
        open_runner(catalogue.load("fast"), "cuda", threads=1)


@pytest.mark.parametrize(("driver", "works", "found"), [(0, 1, None), (1, 0, None), (1, 1, "cuda")])
def test_auto_asks_torch_only_if_there_is_a_driver(driver, works, found, monkeypatch):
    monkeypatch.setattr(runner.sys, "platform", "linux")
    monkeypatch.setattr(runner.shutil, "which", lambda name: driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: works)
    assert runner._gpu.__wrapped__() == found
