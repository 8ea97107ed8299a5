"""OpenVINO. Import it from here only, so that its usage reports are always off."""

import os
from functools import cache

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
import openvino.opset13 as ops
from openvino import passes

__all__ = ["core", "ops", "ov", "passes"]


@cache
def core() -> ov.Core:
    return ov.Core()
