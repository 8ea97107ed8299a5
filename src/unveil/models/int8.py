"""Runs a graph's hidden layers on 8-bit integers.

Each channel of features has its own step, which is folded into the weights that read it. All
that OpenVINO sees is thus whole numbers going from one convolution to the next.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from unveil.models import transposed
from unveil.models.graphs import along, bound, constant, hidden_layers
from unveil.models.model import KERNEL, RANGE, USUAL_STATE, Tensors
from unveil.models.rounding import Floats, fitted, keeping_sums
from unveil.models.runtime import EXACT, core, ops, ov

Feed = dict[str, Floats]
Rounder = Callable[[ov.Node, Floats], Floats]
ZEROS = (0, 32, 128)
"""Where 0 may lie among the 256 levels: after a ReLU, after a leaky one, and for signed values."""
SLIGHT = 0.05
"""A widely dilated layer is half as fast with an offset, so a dip this far below 0 is clipped."""
TOP = 63
"""Weights have 7 bits: a CPU without VNNI adds pairs of products in 16 bits, which 8 overflow."""


@dataclass(frozen=True)
class _Whole:
    """Features as whole numbers, which are worth `steps` each, by channel."""

    numbers: ov.Output
    steps: Floats


def _key(value: ov.Output) -> str:
    return f"{value.get_node().get_friendly_name()}:{value.get_index()}"


def _origins(value: ov.Output) -> list[ov.Output]:
    """Where `value` is computed, before any joins, splits and constant gains."""
    node = value.get_node()
    kind, sources = node.get_type_name(), node.input_values()
    if kind == "Concat":
        return [origin for source in sources for origin in _origins(source)]
    if kind == "VariadicSplit" or (kind == "Multiply" and constant(sources[1]) is not None):
        return _origins(sources[0])
    return [value]


def graph_for(tensors: Tensors) -> ov.Model:
    """The graph "apply" in float32, with the usual state built in if `tensors` has one."""
    usual = {"state": tensors[USUAL_STATE]} if USUAL_STATE in tensors else {}
    graph = bound(tensors | usual, "apply")
    transposed.replace_all(graph)
    return graph


def ranges(graph: ov.Model, feeds: Iterable[Feed]) -> Tensors:
    """The least and greatest value of each channel that a hidden layer reads, as 2×C arrays."""
    layers = hidden_layers(graph)
    values = {min(v.get_names()): v for layer in layers for v in _origins(layer.input_value(0))}
    axes, reductions = np.array([0, 2, 3]), (ops.reduce_min, ops.reduce_max)
    ends = [reduce(value, axes) for value in values.values() for reduce in reductions]
    compiled = core().compile_model(ov.Model(ends, graph.get_parameters()), "CPU", EXACT)
    seen = [np.stack(end) for end in zip(*(compiled(feed).values() for feed in feeds), strict=True)]
    return {
        RANGE + name: np.stack([lows.min(0), highs.max(0)])
        for name, lows, highs in zip(values, seen[::2], seen[1::2], strict=True)
    }


def _steps(extent: Floats, zero: int) -> Floats:
    steps = np.maximum(extent[1] / (255 - zero), -extent[0] / zero if zero else 0)
    return np.maximum(steps, 1e-3 * steps.max() + 1e-12)  # a channel may be dead


def _zeros(layers: list[ov.Node], tensors: Tensors) -> dict[str, int]:
    """The level of 0 that makes the finest steps. What one layer reads must share it."""
    zeros: dict[str, int] = {}
    for layer in layers:
        names = [min(origin.get_names()) for origin in _origins(layer.input_value(0))]
        extent = np.concatenate([tensors[RANGE + name] for name in names], 1)
        clipped = SLIGHT if max(layer.get_attributes()["dilations"]) > 2 else 0
        signed = -extent[0].min() > clipped * extent[1].max()
        best = min(ZEROS[1:] if signed else ZEROS, key=lambda z: _steps(extent, z).sum())
        zeros |= dict.fromkeys(names, max(best, *(zeros.get(name, 0) for name in names)))
    return zeros


def _lower_layer(layer: ov.Node, features: _Whole, rounded: Rounder) -> None:
    kind, weights = layer.get_type_name(), layer.input_value(1).get_node().data
    weights = weights * along(features.steps, int(kind == "Convolution"), weights.ndim)
    top = 127 if kind == "GroupConvolution" else TOP  # these add no pairs
    others = tuple(range(1, weights.ndim))
    units = np.maximum(abs(weights).max(others, keepdims=True), 1e-20) / top
    layer.input(0).replace_source_output(features.numbers)
    numbers = ops.constant(rounded(layer, weights / units).clip(-top, top).astype(np.int8))
    layer.input(1).replace_source_output(ops.multiply(ops.convert(numbers, "f32"), units).output(0))


def _carried(node: ov.Node, given: list[_Whole]) -> list[_Whole]:
    """The outputs of `node`, if it only joins, splits or scales the whole numbers `given`."""
    kind, sources = node.get_type_name(), node.input_values()
    if kind == "Concat" and len(given) == len(sources):
        joined = ops.concat([part.numbers for part in given], 1).output(0)
        return [_Whole(joined, np.concatenate([part.steps for part in given]))]
    if kind == "VariadicSplit":
        parts = ops.variadic_split(given[0].numbers, *sources[1:]).outputs()
        steps = np.split(given[0].steps, np.cumsum(sources[2].get_node().data)[:-1])
        return list(map(_Whole, parts, steps, strict=True))
    if kind == "Multiply" and (gains := constant(sources[1])) is not None:
        return [_Whole(given[0].numbers, given[0].steps * gains.ravel())]
    return []


def _levels(value: ov.Output, steps: Floats, zero: int) -> _Whole:
    if (cells := transposed.cells_of(value)) is not None:  # so that bytes move, and not floats
        whole = _levels(cells, np.tile(steps, transposed.CELL), zero)
        return _Whole(transposed.spread(whole.numbers), steps)
    low, high = np.float32(-zero), np.float32(255 - zero)
    reach = along(steps, 1)
    return _Whole(
        ops.fake_quantize(value, reach * low, reach * high, low, high, 256).output(0), steps
    )


def lowered(tensors: Tensors) -> ov.Model:
    """The graph "apply" with its hidden layers in int8, given the `ranges` among `tensors`."""

    def rounded(layer: ov.Node, weights: Floats) -> Floats:
        stored = tensors.get(KERNEL + layer.get_friendly_name())
        return keeping_sums(weights) if stored is None else stored

    return _lower(graph_for(tensors), tensors, rounded)


def kernels(tensors: Tensors, feeds: list[Feed]) -> Tensors:
    """Whole-number kernels that suit `feeds`, for `lowered` to use in place of its own."""
    graph, found = graph_for(tensors), {}

    def rounded(layer: ov.Node, weights: Floats) -> Floats:
        if layer.get_type_name() != "Convolution":
            return keeping_sums(weights)
        so_far = ov.Model([layer.input_value(0)], graph.get_parameters())
        compiled = core().compile_model(so_far, "CPU", EXACT)
        inputs = (compiled(feed)[0] for feed in feeds)
        numbers = fitted(weights, TOP, inputs, layer.get_attributes()["dilations"])
        found[KERNEL + layer.get_friendly_name()] = numbers.astype(np.int8, order="C")
        return numbers

    _lower(graph, tensors, rounded)
    return found


def _copy(value: ov.Output) -> ov.Output:
    """A copy that OpenVINO does not optimise away."""
    height = ops.gather(ops.shape_of(value), [2], 0)
    return ops.slice(value, [0], height, [1], [2]).output(0)


def _feed(port: ov.Input, whole: _Whole) -> None:
    """Give a float operation what `whole` is worth, in a form that OpenVINO merges with it."""
    node, numbers = port.get_node(), whole.numbers
    kind = node.get_type_name()
    if kind == "ShapeOf":
        port.replace_source_output(numbers)
        return
    # A convolution takes over a sum only if it may overwrite the other term. Those that still
    # read it are this port, its rounding, and any that come later.
    if kind == "Add" and len(port.get_source_output().get_target_inputs()) > 2:
        numbers = _copy(numbers)
    if kind == "Multiply" and node.input_value(1).get_node().get_type_name() == "VariadicSplit":
        node.input(1).replace_source_output(_copy(node.input_value(1)))  # a split bars merging
    port.replace_source_output(ops.multiply(numbers, along(whole.steps, 1)).output(0))


def _lower(graph: ov.Model, tensors: Tensors, rounded: Rounder) -> ov.Model:
    layers = hidden_layers(graph)
    zeros, names = _zeros(layers, tensors), {layer.get_name() for layer in layers}
    wholes: dict[str, _Whole] = {}
    for node in graph.get_ordered_ops():
        given = [
            (p, wholes[key])
            for p in node.inputs()
            if (key := _key(p.get_source_output())) in wholes
        ]
        if node.get_name() in names:
            _lower_layer(node, given[0][1], rounded)
        elif given and (carried := _carried(node, [whole for _, whole in given])):
            wholes |= zip(map(_key, node.outputs()), carried, strict=True)
        else:
            for port, whole in given:
                _feed(port, whole)
        for value in node.outputs():
            if (name := min(value.get_names(), default="")) in zeros:
                steps = _steps(tensors[RANGE + name], zeros[name])
                wholes[_key(value)] = _levels(value, steps, zeros[name])
    graph.validate_nodes_and_infer_types()
    return graph
