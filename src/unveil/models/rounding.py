"""Rounds kernels to whole numbers so that their errors cancel, rather than each to its nearest."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]
DAMPING = 1e-3
"""Keeps the fit from trusting directions that the calibration pictures hardly show."""


def keeping_sums(weights: Floats) -> Floats:
    """Round kernels so that their sums stay right, which is all that a flat area sees of them."""
    nearest = np.rint(weights)
    errors = (weights - nearest).reshape(*weights.shape[:-2], -1)
    missing = np.rint(errors.sum(-1, keepdims=True))
    ranks = (-errors * np.sign(missing)).argsort(-1).argsort(-1)
    return nearest + (np.sign(missing) * (ranks < abs(missing))).reshape(weights.shape)


def _moments(inputs: Iterable[Floats], kernel: Sequence[int], dilations: Sequence[int]) -> Floats:
    """The summed products of each two numbers that a kernel sees at once."""
    down, across = dilations
    reach = (kernel[0] - 1) * down + 1, (kernel[1] - 1) * across + 1
    total = 0.0
    for features in inputs:
        padded = np.pad(features[0], [(0, 0), *((side // 2,) * 2 for side in reach)])
        windows = sliding_window_view(padded, reach, (1, 2))[..., ::down, ::across]
        rows = np.moveaxis(windows, 0, 2).reshape(-1, len(padded) * kernel[0] * kernel[1])
        total = total + (rows.T @ rows).astype(np.float64)
    return np.asarray(total)


def fitted(weights: Floats, top: int, inputs: Iterable[Floats], dilations: Sequence[int]) -> Floats:
    """Round O×I×H×W `weights` within ±`top`, for the least error on 1×I×H×W `inputs`.

    This is GPTQ (Frantar et al., 2023): those still to be rounded make up for each one's error.
    """
    moments = _moments(inputs, weights.shape[2:], dilations)
    order = np.argsort(-moments.diagonal(), kind="stable")
    moments = moments[order][:, order]
    moments += np.eye(len(moments)) * (DAMPING * moments.diagonal().mean() + 1e-6)
    shares = np.linalg.cholesky(np.linalg.inv(moments), upper=True)
    columns = weights.reshape(len(weights), -1).T[order].astype(np.float64)
    for index, share in enumerate(shares):
        error = columns[index] - np.rint(columns[index]).clip(-top, top)
        columns[index:] -= np.outer(share[index:] / share[index], error)
    return np.rint(columns[np.argsort(order)].T).reshape(weights.shape).astype(np.float32)
