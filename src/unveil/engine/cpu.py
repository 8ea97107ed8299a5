"""The OpenVINO back end."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from unveil.models.graphs import bound, to_bfloat16
from unveil.models.model import Model
from unveil.models.runtime import core, ops, ov
from unveil.raster import Pixels

Kind = np.dtype[Any]


def _with_pixel_ends(graph: ov.Model, given: Kind, wanted: Kind | None) -> ov.Model:
    """Make `graph` take N×H×W×3 pixels of the type `given`, and give the type `wanted`."""
    planes, *others = graph.get_parameters()
    shape = planes.get_partial_shape()
    pixels = ops.parameter(ov.PartialShape([shape[0], shape[2], shape[3], 3]), given)
    value = ops.convert(pixels, ov.Type.f32)
    if given.kind == "u":
        value = ops.multiply(value, np.float32(1 / np.iinfo(given).max))
    planes.output(0).replace(ops.transpose(value, np.array([0, 3, 1, 2])).output(0))
    result = graph.get_results()[0].input_value(0)
    if wanted is not None:
        if wanted.kind == "u":
            result = ops.multiply(result, np.float32(np.iinfo(wanted).max))
            result = ops.convert(ops.round(result, "half_to_even"), wanted)
        result = ops.transpose(result, np.array([0, 2, 3, 1])).output(0)
    return ov.Model([result], [pixels, *others])


class OpenVino:
    """Runs a model's graphs, each call on one core."""

    def __init__(self, model: Model, precision: str, threads: int) -> None:
        self.model, self.precision, self.threads = model, precision, threads
        self._lock = threading.Lock()
        self._compiled: dict[object, tuple[ov.CompiledModel, list[ov.InferRequest]]] = {}

    def _compile(self, step: str, given: Kind, wanted: Kind | None) -> ov.CompiledModel:
        graph = bound(self.model.tensors(), step)
        if self.precision == "bfloat16":
            to_bfloat16(graph)
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "NUM_STREAMS": str(self.threads),
            "INFERENCE_NUM_THREADS": self.threads,
            "ENABLE_CPU_PINNING": False,
        }
        return core().compile_model(_with_pixel_ends(graph, given, wanted), "CPU", settings)

    @contextmanager
    def run(
        self, step: str, pixels: Pixels, others: dict[str, Pixels], wanted: Kind | None
    ) -> Iterator[Pixels]:
        """Lend the result of the graph `step` on N×H×W×3 `pixels`, until the block ends."""
        key = (step, pixels.dtype, wanted)
        with self._lock:
            if key not in self._compiled:
                self._compiled[key] = self._compile(*key), []
            compiled, idle = self._compiled[key]
            # Threads that share a request get each other's results.
            request = idle.pop() if idle else compiled.create_infer_request()
        request.start_async({0: np.ascontiguousarray(pixels), **others})
        request.wait()
        yield request.get_output_tensor().data
        idle.append(request)
