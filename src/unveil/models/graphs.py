"""Builds OpenVINO models from stored graphs, and lowers their arithmetic to bfloat16."""

from collections.abc import Callable, Iterable

import numpy as np

from unveil.models.model import GRAPH, Tensors
from unveil.models.runtime import core, ops, ov, passes

CONVOLUTIONS = ("Convolution", "GroupConvolution", "ConvolutionBackpropData")


def bound(tensors: Tensors, name: str) -> ov.Model:
    """The stored graph `name` in float32, with its weights as constants."""
    graph = core().read_model(tensors[GRAPH + name].tobytes())
    for parameter in graph.get_parameters():
        if (weight := tensors.get(parameter.get_friendly_name())) is not None:
            parameter.output(0).replace(ops.constant(weight.astype(np.float32)).output(0))
            graph.remove_parameter(parameter)
    graph.validate_nodes_and_infer_types()
    manager = passes.Manager()
    manager.register_pass(passes.ConstantFolding())
    manager.run_passes(graph)
    for node in graph.get_ordered_ops():
        # The casts that training needs under autocast do nothing here.
        if node.get_type_name() == "Convert" and node.get_input_element_type(0) == ov.Type.f32:
            node.output(0).replace(node.input_value(0))
    return graph


def _sources(node: ov.Node) -> list[ov.Node]:
    return [value.get_node() for value in node.input_values()]


def consumers(node: ov.Node) -> list[ov.Node]:
    return [port.get_node() for value in node.outputs() for port in value.get_target_inputs()]


def _reached(nodes: Iterable[ov.Node], before: Callable[[ov.Node], list[ov.Node]]) -> set[str]:
    """The names of the convolutions, and of the float nodes that they lead to."""
    found: set[str] = set()
    for node in nodes:
        led = any(other.get_name() in found for other in before(node))
        floats = node.get_output_element_type(0) == ov.Type.f32
        if floats and (led or node.get_type_name() in CONVOLUTIONS):
            found.add(node.get_name())
    return found


def to_bfloat16(graph: ov.Model) -> None:
    """Lower all that lies between two convolutions.

    OpenVINO's own switch also rounds the picture on its way to the skip and the guided filter,
    which bands a sky.
    """
    nodes = graph.get_ordered_ops()
    body = _reached(nodes, _sources) & _reached(reversed(nodes), consumers)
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
