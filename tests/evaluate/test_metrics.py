import numpy as np
import pytest

from unveil.evaluate.metrics import IDENTICAL, haze_left, luma, psnr, score, ssim


def noise(seed, height, width):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def textbook_ssim(x, y):
    down, across = np.mgrid[-5:6, -5:6]
    window = np.exp(-(down**2 + across**2) / 4.5)
    window /= window.sum()
    found = []
    for top, left, channel in np.ndindex(len(x) - 10, x.shape[1] - 10, 3):
        a, b = (p[top : top + 11, left : left + 11, channel].astype(float) for p in (x, y))
        mean_a, mean_b = (window * a).sum(), (window * b).sum()
        a, b = a - mean_a, b - mean_b
        light = (2 * mean_a * mean_b + 6.5025) / (mean_a**2 + mean_b**2 + 6.5025)
        form = (2 * (window * a * b).sum() + 58.5225) / ((window * (a * a + b * b)).sum() + 58.5225)
        found.append(light * form)
    return np.mean(found)


@pytest.mark.parametrize("size", [(11, 11), (12, 30), (74, 12), (75, 11), (140, 13)])
def test_ssim_equals_its_definition_across_strips(size):
    x = noise(0, *size)
    y = x // 2 + noise(1, *size) // 3
    assert ssim(x, y) == pytest.approx(textbook_ssim(x, y), abs=1e-9)


def test_psnr_of_a_known_error_does_not_wrap_around():
    black = np.zeros((4, 4, 3), np.uint8)
    assert psnr(black, black + 1) == psnr(black + 1, black) == pytest.approx(48.1308, abs=1e-4)
    assert psnr(black, black + 255) == 0


def test_equal_pictures_have_a_finite_score():
    same = score(noise(0, 20, 20), noise(0, 20, 20), "derain")
    assert (same.psnr, same.ssim) == pytest.approx((IDENTICAL, 1))


def test_luma_has_the_studio_range():
    colours = np.array([[(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)]])
    assert luma(colours.astype(np.uint8)).ravel().tolist() == [16, 235, 81, 145, 41]


def test_only_dehazing_sees_a_change_of_colour_alone():
    grey, pink = (np.full((16, 16, 3), c, np.uint8) for c in ((100, 100, 100), (120, 90, 100)))
    assert score(grey, pink, "derain").psnr == pytest.approx(IDENTICAL)
    assert score(grey, pink, "dehaze").psnr < 30


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_exactly_the_scale_is_shaved(scale):
    truth = noise(0, 24, 24) // 4
    result = 255 - truth
    result[scale:-scale, scale:-scale] = truth[scale:-scale, scale:-scale]
    assert score(result, truth, "upscale", scale).psnr == pytest.approx(IDENTICAL)
    result[scale, scale] = 255 - truth[scale, scale]
    assert score(result, truth, "upscale", scale).psnr < 60


def test_haze_left_is_the_darkest_channel_of_each_block():
    picture = np.full((15, 37, 3), (204, 255, 230), np.uint8)
    picture[3, 3, 2] = picture[3, 33] = 0  # the second is in no whole block
    assert haze_left(picture) == pytest.approx(0.4)
