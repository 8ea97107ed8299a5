"""Builds OpenVINO models from stored graphs, and lowers their arithmetic to bfloat16."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unveil.models.model import GRAPH, Tensors
from unveil.models.runtime import core, ops, ov, passes

OUTPUT_AXIS = {"Convolution": 0, "GroupConvolution": 0, "ConvolutionBackpropData": 1}
"""For each kind of convolution, the axis of its weights that counts the output channels."""


def constant(value: ov.Output) -> NDArray[Any] | None:
    node = value.get_node()
    return node.data if node.get_type_name() == "Constant" else None


def along(vector: NDArray[Any], axis: int, rank: int = 4) -> NDArray[np.float32]:
    """Shape `vector` so that it multiplies one axis of an array."""
    return vector.astype(np.float32).reshape([-1 if i == axis else 1 for i in range(rank)])


def _fold_norm(norm: ov.Node) -> None:
    """Merge a batch norm into the convolution before it, before either is rounded."""
    gain, shift, mean, variance = (value.get_node().data for value in norm.input_values()[1:])
    gain = gain / np.sqrt(variance + norm.get_attributes()["epsilon"])
    layer = norm.input_value(0).get_node()
    if layer.get_type_name() == "Add":
        mean = mean - layer.input_value(1).get_node().data.ravel()
        layer = layer.input_value(0).get_node()
    weight = layer.input_value(1).get_node().data * along(gain, OUTPUT_AXIS[layer.get_type_name()])
    layer.input(1).replace_source_output(ops.constant(weight).output(0))
    norm.output(0).replace(ops.add(layer, along(shift - mean * gain, 1)).output(0))


def bound(tensors: Tensors, step: str) -> ov.Model:
    """The stored graph `step` in float32, with the inputs that `tensors` holds as constants."""
    graph = core().read_model(tensors[GRAPH + step].tobytes())
    for parameter in graph.get_parameters():
        if (weight := tensors.get(parameter.get_friendly_name())) is not None:
            parameter.output(0).replace(ops.constant(weight.astype(np.float32)).output(0))
            graph.remove_parameter(parameter)
    graph.validate_nodes_and_infer_types()
    manager = passes.Manager()
    manager.register_pass(passes.ConstantFolding())
    manager.run_passes(graph)
    for node in graph.get_ordered_ops():
        kind = node.get_type_name()
        if kind == "BatchNormInference":
            _fold_norm(node)
        elif kind == "Convert" and node.get_input_element_type(0) == node.get_element_type():
            node.output(0).replace(node.input_value(0))  # a cast that only autocast needs
    return graph


def _sources(node: ov.Node) -> list[ov.Node]:
    return [value.get_node() for value in node.input_values()]


def _consumers(node: ov.Node) -> list[ov.Node]:
    return [port.get_node() for value in node.outputs() for port in value.get_target_inputs()]


def _reached(
    nodes: Iterable[ov.Node], before: Callable[[ov.Node], list[ov.Node]], starts: list[ov.Node]
) -> set[str]:
    """The names of `starts`, and of the float nodes that they lead to."""
    found = {node.get_name() for node in starts}
    for node in nodes:
        led = any(other.get_name() in found for other in before(node))
        if led and node.get_output_element_type(0) == ov.Type.f32:
            found.add(node.get_name())
    return found


def hidden_layers(graph: ov.Model) -> list[ov.Node]:
    """The convolutions that read features. Those that read the picture always stay float32."""
    nodes = graph.get_ordered_ops()
    layers = [node for node in nodes if node.get_type_name() in OUTPUT_AXIS]
    features = _reached(nodes, _sources, layers)
    return [layer for layer in layers if _sources(layer)[0].get_name() in features]


def to_bfloat16(graph: ov.Model) -> None:
    """Lower all that lies between two hidden layers.

    OpenVINO's own switch also rounds the picture on its way to the skip and the guided filter,
    which bands a sky.
    """
    nodes, layers = graph.get_ordered_ops(), hidden_layers(graph)
    body = _reached(nodes, _sources, layers) & _reached(reversed(nodes), _consumers, layers)
    for node in nodes:
        inside = node.get_name() in body
        for port in node.inputs():
            source = port.get_source_output()
            setting = node.get_type_name() == "Interpolate" and port.get_index() > 0
            crosses = inside != (source.get_node().get_name() in body)
            if crosses and not setting and source.get_element_type() == ov.Type.f32:
                kind = ov.Type.bf16 if inside else ov.Type.f32
                port.replace_source_output(ops.convert(source, kind).output(0))
    graph.validate_nodes_and_infer_types()
