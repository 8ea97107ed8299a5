"""OpenVINO. Import it from here only, so that its usage reports are always off."""

import os
from functools import cache

import numpy as np

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
import openvino.opset13 as ops
from openvino import passes

__all__ = ["EXACT", "core", "ops", "ov", "passes"]

EXACT: dict[str, object] = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
"""Settings under which a graph runs in its own types, and leaves its cores to the system."""

# Its bindings set up their NumPy types on first use, and deadlock if two threads are the first.
ov.Tensor(ov.Tensor(np.zeros(1, np.float32)).data, shared_memory=True)


@cache
def core() -> ov.Core:
    return ov.Core()
