"""The OpenVINO back end."""

import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unveil.engine import cache
from unveil.errors import UnveilError
from unveil.models import foreign, graphs, int8, rounding, transposed
from unveil.models.model import USUAL_STATE, Model
from unveil.models.runtime import EXACT, core, ops, ov
from unveil.raster import Pixels

Kind = np.dtype[Any]


def _precision(model: Model, asked: str, deep: bool) -> str:
    """The fastest arithmetic that this CPU and this model have, no coarser than was asked."""
    if asked == "auto":
        asked = "float32" if deep else model.precision
    # On Arm, OpenVINO lacks the int8 layers that make it pay.
    if asked == model.precision == "int8" and platform.machine().lower() in ("x86_64", "amd64"):
        return "int8"
    native = "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "bfloat16" if asked != "float32" and native else "float32"


def _with_pixel_ends(graph: ov.Model, given: Kind, wanted: Kind | None) -> ov.Model:
    """Make `graph` take N×H×W×3 pixels of the type `given`, and give H×1×W×C of `wanted`."""
    planes, *others = graph.get_parameters()
    shape = planes.get_partial_shape()
    pixels = ops.parameter(ov.PartialShape([shape[0], shape[2], shape[3], 3]), given)
    value = ops.convert(ops.transpose(pixels, np.array([0, 3, 1, 2])), ov.Type.f32)
    if given.kind == "u":
        value = ops.multiply(value, np.float32(1 / np.iinfo(given).max))
    planes.output(0).replace(value.output(0))
    result = graph.get_results()[0].input_value(0)
    if wanted == np.uint8:
        limits = map(np.float32, (0, 1, 0, 255))
        result = ops.convert(ops.fake_quantize(result, *limits, 256), wanted)
    elif wanted == np.uint16:
        result = ops.round(ops.multiply(result, np.float32(65535)), "half_to_even")
        result = ops.convert(result, wanted)
    if wanted is not None:
        # With the batch as channels, OpenVINO need not reorder the result a second time.
        result = ops.transpose(result, np.array([2, 0, 3, 1])).output(0)
    return ov.Model([result], [pixels, *others])


class OpenVino:
    """Runs a model's graphs, each tile on one core, so that more cores change no result.

    A graph is compiled once for all sizes. Fixed sizes would be a few percent faster, but each
    would cost a compilation, and a padded border is not the network's own.
    """

    def __init__(self, model: Model, precision: str, threads: int, deep: bool) -> None:
        self.model, self.threads = model, threads
        self.precision = _precision(model, precision, deep)
        self.stateless = self.precision == "int8" and USUAL_STATE in model.tensors()
        # A larger tile wastes less on its margin, and a smaller one stays in the processor's cache.
        self.tile = min(
            max(384, 30 * model.geometry.margin), 720 if self.precision == "int8" else 512
        )
        self._lock = threading.Lock()
        self._compiled: dict[object, tuple[ov.CompiledModel, list[ov.InferRequest]]] = {}

    def _graph(self, step: str) -> ov.Model:
        if not self.model.network:
            return foreign.graph(self.model)
        tensors = self.model.tensors()
        if self.precision == "int8" and step == "apply":
            return int8.lowered(tensors)
        graph = graphs.bound(tensors, step)
        if self.precision != "float32":
            graphs.to_bfloat16(graph)
        return graph

    @cached_property
    def _identity(self) -> list[bytes]:
        """All that a compiled graph depends on, the code that builds it included."""
        machine = [core().get_property("CPU", "FULL_DEVICE_NAME"), ov.__version__]
        limits = [os.environ.get(f"{name}_MAX_CPU_ISA") for name in ("ONEDNN", "DNNL")]
        builders = foreign, graphs, int8, rounding, transposed
        sources = [__file__, *(str(module.__file__) for module in builders)]
        code = [Path(source).read_bytes() for source in sources]
        tensors = [tensor.tobytes() for _, tensor in sorted(self.model.tensors().items())]
        facts = repr([machine, limits, self.precision])
        return [cache.name_for([facts.encode(), *code, *tensors]).encode()]

    def _compile(
        self, step: str, given: Kind, wanted: Kind | None, urgent: bool
    ) -> ov.CompiledModel:
        settings = EXACT | {
            "NUM_STREAMS": str(1 if urgent else self.threads),
            "INFERENCE_NUM_THREADS": self.threads,
            # Left alone, it keeps the kernels of every size that it has met: gigabytes in a batch.
            "CPU_RUNTIME_CACHE_CAPACITY": "256",
        }
        if self.precision == "bfloat16" and not self.model.network:
            settings["INFERENCE_PRECISION_HINT"] = "bf16"
        name = cache.name_for([*self._identity, f"{step} {given} {wanted} {urgent}".encode()])
        if stored := cache.fetch(name):
            with suppress(RuntimeError):
                return core().import_model(stored, "CPU", settings)
        try:
            graph = _with_pixel_ends(self._graph(step), given, wanted)
        except (RuntimeError, KeyError) as error:
            raise UnveilError(f"{self.model.path} is damaged; get or train it again") from error
        compiled = core().compile_model(graph, "CPU", settings)
        cache.store(name, compiled.export_model().getvalue())
        return compiled

    @contextmanager
    def run(
        self,
        step: str,
        pixels: Pixels,
        others: dict[str, Pixels],
        wanted: Kind | None,
        urgent: bool = False,
    ) -> Iterator[Pixels]:
        """See `runner.Backend`."""
        kind = step, pixels.dtype, wanted, urgent
        key = os.getpid(), kind  # a graph's threads do not survive a fork
        with self._lock:
            if key not in self._compiled:
                self._compiled[key] = self._compile(*kind), []
            compiled, idle = self._compiled[key]
            # Threads that share a request get each other's results.
            request = idle.pop() if idle else compiled.create_infer_request()
        inputs: dict[Any, Pixels] = {0: pixels} | others
        try:
            result = request.infer(inputs, share_outputs=True)[0]
        except RuntimeError as error:
            if "alloc" in str(error):
                raise MemoryError from error
            size = f"{pixels.shape[2]}×{pixels.shape[1]}"
            raise UnveilError(
                f"{self.model.path} fails on a tile of {size} pixels; try another --tile or model"
            ) from error
        yield result if wanted is None else result.swapaxes(0, 1)
        idle.append(request)
