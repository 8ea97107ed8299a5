"""The PyTorch back end, for CUDA and MPS."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from unveil.errors import UsageError
from unveil.models import weights
from unveil.models.model import Model
from unveil.raster import Pixels

BYTES_PER_PIXEL = 8192
"""What a tile's pixel needs in float32: AIDN holds about 18 maps of 64 channels, plus scratch."""
LARGEST_TILE = 1536


def available(device: str) -> bool:
    return bool(getattr(torch, device).is_available())


def _memory(device: str) -> int:
    """All of it, not what is free, so that a result does not depend on other programs."""
    if device == "cuda":
        return torch.cuda.mem_get_info()[1]
    return torch.mps.recommended_max_memory()


class Torch:
    """Runs a model's torch module, one tile at a time."""

    stateless = False
    threads = 2
    """While one thread waits for the device, the other copies its result."""

    def __init__(self, model: Model, device: str, precision: str, deep: bool) -> None:
        if not available(device):
            raise UsageError(f"PyTorch finds no {device} device; use --device cpu")
        if precision == "int8":
            raise UsageError("int8 runs only on the CPU; use --device cpu or another --precision")
        if model.geometry.overview:
            precision = "float32"  # the guided filter subtracts nearly equal numbers
        elif precision == "auto":
            precision = "float32" if deep or model.precision == "float32" else "float16"
        self.model, self.precision, self._device = model, precision, device
        self.tile = min(LARGEST_TILE, math.isqrt(_memory(device) // 2 // BYTES_PER_PIXEL))
        self._network = weights.network(model).to(device)
        self._lock = threading.Lock()

    @contextmanager
    def run(
        self,
        step: str,
        pixels: Pixels,
        others: dict[str, Pixels],
        wanted: np.dtype[Any] | None,
        urgent: bool = False,
    ) -> Iterator[Pixels]:
        """See `runner.Backend`."""
        method = self._network.measure if step == "measure" else self._network.restore
        # Few devices have arithmetic on uint16.
        carried = pixels.astype(np.int32 if pixels.dtype == np.uint16 else pixels.dtype)
        with self._lock, torch.inference_mode():
            planes = torch.from_numpy(carried).to(self._device).permute(0, 3, 1, 2).float()
            planes = planes / _white(pixels.dtype)
            named = {key: torch.tensor(value, device=self._device) for key, value in others.items()}
            half = getattr(torch, self.precision) if self.precision != "float32" else None
            with torch.autocast(self._device, half, enabled=half is not None):
                result = method(planes, **named).float()
            if not result.isfinite().all():  # these weights overflow float16
                result = method(planes, **named)
            if wanted is not None:
                result = result.permute(0, 2, 3, 1) * _white(wanted)
                if wanted.kind == "u":
                    result = result.round().to(torch.uint8 if wanted == np.uint8 else torch.int32)
            fetched = result.contiguous().cpu().numpy()
        yield fetched.astype(wanted or np.float32, copy=False)


def _white(dtype: np.dtype[Any]) -> int:
    return np.iinfo(dtype).max if dtype.kind == "u" else 1
