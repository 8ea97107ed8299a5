"""Another maker's ONNX upscaler: what it takes is found by trying it on a small picture."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unveil.errors import UnveilError
from unveil.models.model import GRAPH, Geometry, Model
from unveil.models.runtime import EXACT, core, ops, ov

MARGIN = 24
LEAST = 32
"""Smaller tiles are padded, since many networks pad by reflection or work in windows."""
MULTIPLES = (1, 2, 4, 8, 16, 32, 64)
MOST_SCALE = 16


class _Misfit(Exception):
    """Why a graph is not an upscaler that we can run."""


def _read(data: bytes) -> ov.Model:
    """The graph with float32 at both ends, one picture at a time."""
    try:
        graph = core().read_model(data)  # from bytes, so that it cannot name other files
    except RuntimeError as error:
        raise _Misfit(
            "it is damaged, keeps its weights in another file, or has operators that OpenVINO lacks"
        ) from error
    if (len(graph.inputs), len(graph.outputs)) != (1, 1):
        raise _Misfit(f"it has {len(graph.inputs)} inputs and {len(graph.outputs)} outputs")
    shape, kind = graph.input().get_partial_shape(), graph.input().get_element_type()
    if not shape.compatible(ov.PartialShape([1, 3, -1, -1])):
        raise _Misfit(f"its input has the shape {shape}")
    if not kind.is_real():
        raise _Misfit(f"its input has the type {kind.get_type_name()}")
    graph.reshape(shape if shape.is_static else ov.PartialShape([1, 3, *_sides(shape)]))
    ends = ov.preprocess.PrePostProcessor(graph)
    ends.input().tensor().set_element_type(ov.Type.f32)
    ends.output().tensor().set_element_type(ov.Type.f32)
    return ends.build()


def _sides(shape: ov.PartialShape) -> list[int]:
    """The height and width, or -1 for both unless both are fixed."""
    fixed = shape.rank.is_static and shape[2].is_static and shape[3].is_static
    return [shape[2].get_length(), shape[3].get_length()] if fixed else [-1, -1]


def _probe(height: int, width: int) -> NDArray[np.float32]:
    """A smooth picture whose channels differ, which any upscaler should leave much as it is."""
    down, across = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return np.stack([0.5 + 0.3 * down, 0.3 + 0.3 * across, 0.3 - 0.1 * down])[None].astype("f")


def _scale(compiled: ov.CompiledModel, height: int, width: int) -> int | None:
    """What the graph does to a picture of this size, or None if it cannot take the size."""
    probe = _probe(height, width)
    try:
        result = compiled(probe)[0]
    except RuntimeError:
        return None
    scale = result.shape[-1] // width if result.ndim else 0
    if result.shape != (1, 3, height * scale, width * scale):
        return None
    if not 2 <= scale <= MOST_SCALE:
        raise _Misfit(f"it enlarges by {scale}, not by 2 to {MOST_SCALE}")
    if not np.abs(result[..., ::scale, ::scale] - probe).mean() < 0.15:
        raise _Misfit("its result is unlike its input, so it may expect another range of values")
    return scale


def _examine(graph: ov.Model) -> tuple[int, Geometry]:
    compiled = core().compile_model(graph, "CPU", EXACT)
    height, width = _sides(graph.input().get_partial_shape())
    if height > 0:
        if scale := _scale(compiled, height, width):
            return scale, Geometry(min(MARGIN, height // 8, width // 8), 1, fixed=(height, width))
    else:
        for multiple in MULTIPLES:
            side = (LEAST // multiple | 1) * multiple
            if scale := _scale(compiled, side, side + 2 * multiple):
                return scale, Geometry(MARGIN, multiple, multiple=multiple, least=LEAST)
    raise _Misfit("its result is not an RGB picture that is a whole number of times larger")


def read_onnx(path: Path) -> Model:
    data = path.read_bytes()
    try:
        scale, geometry = _examine(_read(data))
    except (_Misfit, RuntimeError) as error:
        reason = error if isinstance(error, _Misfit) else "OpenVINO cannot compile it"
        raise UnveilError(
            f"{path} does not fit: {reason}; give an ONNX upscaler from one 1×3×H×W RGB picture"
            " in 0-1 to a larger one"
        ) from error
    tensors = {GRAPH + "apply": np.frombuffer(data, np.uint8)}
    card = {"summary": "Another maker's ONNX upscaler"}
    precision = "float32"  # nothing is known of how it takes rounding
    return Model(path.stem, path, "upscale", scale, {}, card, geometry, precision, lambda: tensors)


def graph(model: Model) -> ov.Model:
    """The graph, ending as our own do: clamped, with each pixel's cell in its channels."""
    whole = _read(model.tensors()[GRAPH + "apply"].tobytes())
    picture = ops.clamp(whole.get_results()[0].input_value(0), 0, 1)
    cells = ops.space_to_depth(picture, "blocks_first", model.scale)
    return ov.Model([cells], whole.get_parameters())
