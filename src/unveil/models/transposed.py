"""Turns GCANet's transposed convolution into an ordinary one, which every CPU runs in int8.

A 4×4 kernel at stride 2 is four 2×2 kernels, one for each pixel of a 2×2 cell of the result.
"""

import numpy as np

from unveil.models.runtime import ops, ov

CELL = 4


def spread(cells: ov.Output) -> ov.Output:
    """N×4C×(H+1)×(W+1) cells → the N×C×2H×2W features that they hold."""
    pixels = ops.depth_to_space(cells, "blocks_first", 2)
    return ops.slice(pixels, [1, 1], [-1, -1], [1, 1], [2, 3]).output(0)


def cells_of(value: ov.Output) -> ov.Output | None:
    """What `spread` made `value` from, if it did."""
    node = value.get_node()
    if node.get_type_name() != "Slice":
        return None
    before = node.input_value(0).get_node()
    return before.input_value(0) if before.get_type_name() == "DepthToSpace" else None


def _reader(node: ov.Node) -> ov.Node:
    (port,) = node.output(0).get_target_inputs()
    return port.get_node()


def replace_all(graph: ov.Model) -> None:
    """Rewrite each transposed convolution of `graph`, with the bias and ReLU that follow it."""
    for layer in graph.get_ordered_ops():
        if layer.get_type_name() != "ConvolutionBackpropData":
            continue
        biased = _reader(layer)
        result = _reader(biased).output(0)
        weights, bias = (node.input_value(1).get_node().data for node in (layer, biased))
        # Along each axis, tap 2·(1 − t) + a is tap t of the kernel for the cell's pixel a.
        taps = weights.reshape(len(weights), -1, 2, 2, 2, 2)[:, :, ::-1, :, ::-1]
        kernels = taps.transpose(3, 5, 1, 0, 2, 4).reshape(-1, len(weights), 2, 2)
        cells = ops.convolution(layer.input_value(0), kernels, *[[1, 1]] * 4)
        cells.set_friendly_name(f"{min(result.get_names())}/cells")  # fitted kernels go by it
        result.replace(spread(ops.relu(ops.add(cells, np.tile(bias, (CELL, 1, 1)))).output(0)))
