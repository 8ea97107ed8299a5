import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from unveil.degrade.camera import Bicubic, Camera
from unveil.degrade.depth import depth_map
from unveil.degrade.dice import Dice
from unveil.degrade.filters import quantise
from unveil.degrade.haze import Haze
from unveil.degrade.jpeg import jpeg
from unveil.degrade.rain import Rain
from unveil.degrade.resample import bicubic

KINDS = [Bicubic(3), Camera(2), Haze(), Rain()]


def scenes(count, height=48, width=64):
    coarse = torch.rand(count, 3, 9, 9, generator=torch.Generator().manual_seed(1))
    return quantise(F.interpolate(coarse, (height, width), mode="bicubic"))


def levels(x):
    return (x[0].permute(1, 2, 0) * 255).round().byte().numpy()


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_bicubic_matches_the_fields_own_files(shared, scale):
    folder = shared / "upscale" / "Set5"
    for path in (folder / "HR").iterdir():
        theirs = np.asarray(Image.open(folder / f"LR_bicubic/X{scale}/{path.stem}x{scale}.png"))
        height, width = theirs.shape[:2]
        large = np.asarray(Image.open(path))
        batched = Bicubic(scale)(torch.tensor(large).permute(2, 0, 1)[None] / 255, Dice(0, 1))[0]
        plain = bicubic(large[: height * scale, : width * scale], height, width)
        for ours in (plain, levels(batched)):
            error = np.abs(ours.astype(int) - theirs)
            assert error.max() <= 1 and error.mean() < 0.002


@pytest.mark.parametrize("degrade", KINDS, ids=lambda kind: type(kind).__name__)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(height=st.integers(3, 40), width=st.integers(3, 40), seed=st.integers(0, 99))
def test_pairs_are_seeded_matched_and_on_8_bit_levels(degrade, height, width, seed):
    clean, scale = scenes(3, height, width), getattr(degrade, "scale", 1)
    spoiled, target = degrade(clean, Dice(seed, 3))
    assert spoiled.shape == (3, 3, height // scale, width // scale)
    assert target.shape[2:] == (height // scale * scale, width // scale * scale)
    assert torch.equal(quantise(spoiled), spoiled) and torch.equal(quantise(target), target)
    assert torch.equal(degrade(clean, Dice(seed, 3))[0], spoiled)
    assert torch.equal(clean, scenes(3, height, width))


@pytest.mark.parametrize("degrade", KINDS[1:], ids=lambda kind: type(kind).__name__)
def test_each_picture_of_a_batch_gets_its_own_damage(degrade):
    spoiled = degrade(scenes(1).repeat(8, 1, 1, 1), Dice(0, 8))[0]
    assert len(spoiled.unique(dim=0)) == 8


@pytest.mark.parametrize("degrade", [Haze(untouched=1), Rain(untouched=1)], ids=["haze", "rain"])
def test_untouched_inputs_equal_their_targets(degrade):
    spoiled, target = degrade(scenes(16), Dice(0, 16))
    assert (spoiled - target).abs().max() < 1.5 / 255


@pytest.mark.parametrize(("quality", "subsampling"), [(30, 2), (75, 2), (90, 0)])
def test_jpeg_does_what_libjpeg_does(quality, subsampling):
    clean, file = scenes(1), io.BytesIO()
    Image.fromarray(levels(clean)).save(file, "JPEG", quality=quality, subsampling=subsampling)
    theirs = np.asarray(Image.open(file)).astype(float)
    ours = jpeg(clean, torch.full((1, 1, 1, 1), quality), torch.tensor(subsampling > 0))
    assert np.mean((levels(ours) - theirs) ** 2) < np.mean((levels(clean) - theirs) ** 2) / 2


def test_haze_lifts_the_dark_channel_and_most_in_the_distance():
    clean = scenes(32)
    hazy, target = Haze()(clean, Dice(0, 32))
    lift = hazy.amin(1) - target.amin(1)
    assert (lift.mean((1, 2)) > 0.01).all()
    depth = depth_map(clean, Dice(0, 32))[0]
    assert depth.min() >= 0 and depth.max() <= 1
    assert depth[..., :8, :].mean() > depth[..., -8:, :].mean() + 0.3


def test_a_near_frame_is_free_of_haze_in_a_hazy_picture():
    def unchanged(framed):
        hazy, target = Haze(fog=0, framed=framed)(scenes(32), Dice(0, 32))
        return (hazy == target).all(1).float().mean()

    assert unchanged(0) < 0.02
    assert 0.1 < unchanged(1) < 0.5


def test_rain_brightens_in_falling_streaks():
    rainy, dry = Rain(faint=0)(torch.full((32, 3, 96, 96), 0.25), Dice(0, 32))
    rain = rainy - dry
    assert (rain.mean((1, 2, 3)) > 0).all()
    assert rain.diff(dim=3).abs().mean() > 1.5 * rain.diff(dim=2).abs().mean()
