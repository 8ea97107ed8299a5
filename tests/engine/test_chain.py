import numpy as np
import pytest
from PIL import Image

from unveil.engine import bands
from unveil.engine.chain import Chain, passes
from unveil.engine.resize import resized
from unveil.engine.runner import Runner
from unveil.errors import UsageError
from unveil.evaluate.metrics import psnr
from unveil.raster import Raster
from unveil.settings import Settings


def restored(pixels, task, **settings):
    return Chain(Settings.of(task, **settings)).apply(Raster.of(pixels)).array()


@pytest.mark.parametrize(
    ("scales", "needed", "run"),
    [
        ((2, 3, 4), 1, (2,)),
        ((2, 3, 4), 2.5, (3,)),
        ((2, 3, 4), 4, (4,)),
        ((2, 3, 4), 5, (2, 3)),
        ((2, 3, 4), 16, (4, 4)),
        ((2, 4), 8, (2, 4)),
        ((2,), 16, (2, 2, 2, 2)),
        ((3,), 16, (3, 3, 3)),
        ((1,), 4, (1,)),
    ],
)
def test_passes_reach_the_scale_with_least_to_spare(scales, needed, run):
    assert passes(scales, needed) == run


@pytest.mark.parametrize(
    ("model", "scale"), [("photo", 1), ("aidn", 2.5), *(("fast", s) for s in (1.3, 3, 6.5, 16))]
)
def test_an_upscaler_gives_any_scale(model, scale, thumbnail):
    photo = thumbnail("bay", 20, 30)
    result = restored(photo, "upscale", model=model, scale=scale)
    assert result.shape == (round(20 * scale), round(30 * scale), 3)
    back = Image.fromarray(result).resize((30, 20), Image.Resampling.BICUBIC)
    assert psnr(np.asarray(back), photo) > 27


@pytest.mark.parametrize("size", [(31, 17), (200, 90), (97, 64)])
def test_resampling_in_bands_equals_resampling_whole(size, thumbnail, monkeypatch):
    monkeypatch.setattr(bands, "BAND_PIXELS", 1)
    photo = thumbnail(height=150)
    whole = Image.fromarray(photo).resize(size[::-1], Image.Resampling.LANCZOS)
    assert np.abs(resized(Raster.of(photo), *size).array() - np.asarray(whole, int)).max() <= 1


@pytest.mark.parametrize("kept_bytes", [2**27, 0], ids=["in memory", "in a file"])
def test_a_chain_equals_its_tasks_in_turn_and_runs_each_once(kept_bytes, thumbnail, monkeypatch):
    photo = thumbnail()
    in_turn = restored(restored(restored(photo, "derain"), "dehaze"), "upscale", scale=2)
    pulled, apply = [], Runner.apply

    def counting(runner, *arguments):
        result = apply(runner, *arguments)

        def counted():
            pulled.append(runner.model.task)
            return result.bands()

        return Raster(result.height, result.width, 3, result.dtype, counted)

    monkeypatch.setattr(Runner, "apply", counting)
    monkeypatch.setattr(bands, "KEPT_BYTES", kept_bytes)
    assert np.array_equal(restored(photo, ["derain", "dehaze", "upscale"], scale=2), in_turn)
    assert sorted(pulled) == ["dehaze", "derain", "upscale"]  # a lazy step starts before its source


def test_plain_rgb_goes_to_the_runner_and_comes_back_untouched(thumbnail, monkeypatch):
    source, answer, given = Raster.of(thumbnail()), Raster.of(thumbnail("bay")), []
    monkeypatch.setattr(Runner, "apply", lambda runner, rgb, *rest: given.append(rgb) or answer)
    assert Chain(Settings.of("derain")).apply(source).array() is answer.array()
    assert given[0] is source


def test_nothing_is_read_until_a_band_is_pulled():
    source = Raster(10, 20, 3, np.dtype(np.uint16), lambda: pytest.fail("it was read"))
    result = Chain(Settings.of(["dehaze", "upscale"], width=50)).apply(source)
    assert (result.height, result.width) == (25, 50)


def test_progress_rises_through_every_step(thumbnail):
    shares = []
    chain = Chain(Settings.of(["derain", "upscale"], scale=2, tile=32))
    chain.apply(Raster.of(thumbnail(height=160, width=16)), watch=shares.append).array()
    assert shares == sorted(shares)
    assert any(0 < share < 0.5 for share in shares) and shares[-1] == 1


@pytest.mark.parametrize("task", ["dehaze", "derain"])
def test_strength_scales_the_change(task, thumbnail):
    photo = thumbnail("hazy").astype(np.float32) / 255
    none, half, full = (restored(photo, task, strength=s) for s in (0, 0.5, 1))
    assert np.array_equal(none, photo)
    assert np.abs(half - (photo + full) / 2).max() < 1e-3


def test_each_model_goes_to_its_own_task():
    chain = Chain(Settings.of(["derain", "upscale"], ["aidn"]))
    assert [r.model.name for r in chain.runners(8, 8, np.uint8)] == ["gcanet-derain", "aidn"]
    assert Chain(Settings.of("upscale"), video=True).runners(8, 8, np.uint8)[0].model.name == "fast"


@pytest.mark.parametrize(
    ("tasks", "models"),
    [("dehaze", ["aidn"]), (["dehaze", "derain"], ["aidn"]), ("upscale", ["aidn", "fast"])],
)
def test_a_model_without_a_task_of_its_own_is_refused(tasks, models):
    with pytest.raises(UsageError, match="aidn"):
        Chain(Settings.of(tasks, models))
