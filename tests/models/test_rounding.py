import numpy as np
import pytest
import torch
import torch.nn.functional as F

from unveil.models.rounding import fitted, keeping_sums


def smooth_features(draw):
    """Like a picture's: neighbours and channels are alike."""
    walk = draw.normal(size=(1, 1, 24, 24)).cumsum(2).cumsum(3)
    return (walk * draw.uniform(0.5, 1, (1, 6, 1, 1)) + draw.normal(size=(1, 6, 24, 24))).astype(
        "f"
    )


@pytest.mark.parametrize("dilation", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_fitted_kernels_err_least_on_new_inputs(seed, dilation):
    draw = np.random.default_rng(seed)
    weights = draw.uniform(-20, 20, (8, 6, 3, 3)).astype("f")
    whole = fitted(weights, 63, [smooth_features(draw) for _ in range(8)], (dilation, dilation))
    unseen = torch.tensor(np.concatenate([smooth_features(draw) for _ in range(8)]))

    def error(kernels):
        return F.conv2d(unseen, torch.tensor(kernels - weights), dilation=dilation).std()

    assert np.array_equal(whole, np.rint(whole))
    assert error(whole) < 0.7 * error(keeping_sums(weights))
    assert error(keeping_sums(weights)) < error(np.rint(weights))


def test_fitting_keeps_within_range_and_bears_dead_inputs():
    weights = np.random.default_rng(0).choice([-63, 62.6, 0.4], (4, 2, 3, 3)).astype("f")
    assert abs(fitted(weights, 63, [np.ones((1, 2, 1, 1), "f")], (1, 1))).max() == 63
    dead = fitted(weights, 63, [np.zeros((1, 2, 5, 5), "f")], (1, 1))
    assert np.array_equal(dead, np.rint(weights))


def test_rounded_kernels_keep_their_sums():
    kernels = np.random.default_rng(0).normal(0, 20, (8, 8, 3, 3))
    rounded = keeping_sums(kernels)
    assert np.array_equal(rounded, np.rint(rounded))
    assert np.abs(rounded - kernels).max() < 1
    assert np.abs((rounded - kernels).sum((2, 3))).max() <= 0.5
