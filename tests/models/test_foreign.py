import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import unveil
from unveil.models import catalogue

FREE = ["n", 3, "h", "w"]


def constant(name, value):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.array(value)))


def repeat(scale, source="x"):
    """Nearest-neighbour enlargement, whose result is known exactly."""
    factors = constant("factors", np.float32([1, 1, scale, scale]))
    return [factors, helper.make_node("Resize", [source, "", "factors"], ["y"], mode="nearest")]


def in_blocks(side):
    """Fails unless the sides are multiples of `side`, as Real-ESRGAN's ×2 does."""
    return [
        helper.make_node("SpaceToDepth", ["x"], ["packed"], blocksize=side),
        helper.make_node("DepthToSpace", ["packed"], ["whole"], blocksize=side),
        *repeat(2, "whole"),
    ]


def write(path, nodes, shape=FREE, kind=TensorProto.FLOAT, inputs=("x",)):
    given = [helper.make_tensor_value_info(name, kind, shape) for name in inputs]
    graph = helper.make_graph(nodes, "g", given, [helper.make_tensor_value_info("y", kind, None)])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path


@pytest.mark.parametrize(
    ("scale", "graph"),
    [
        (3, {"nodes": repeat(3)}),
        (2, {"nodes": repeat(2), "kind": TensorProto.FLOAT16}),
        (4, {"nodes": repeat(4), "shape": [1, 3, 32, 48]}),
        (2, {"nodes": in_blocks(8)}),
    ],
    ids=["free", "float16", "fixed", "multiples"],
)
def test_another_makers_upscaler_runs_at_any_size(scale, graph, tmp_path, thumbnail):
    path = write(tmp_path / "theirs.onnx", **graph)
    assert catalogue.scales(path) == (scale,)
    for size in ((1, 1), (101, 77)):
        pixels = thumbnail("palace", *size)
        result = unveil.upscale(pixels, scale, model=path, tile=20)
        assert np.array_equal(result, pixels.repeat(scale, 0).repeat(scale, 1))


@pytest.mark.parametrize(
    ("reason", "graph"),
    [
        ("shape", {"nodes": repeat(2), "shape": ["n", 1, "h", "w"]}),
        ("shape", {"nodes": repeat(2), "shape": [1, 64, 64, 3]}),
        ("type", {"nodes": repeat(2), "kind": TensorProto.UINT8}),
        ("2 inputs", {"nodes": [helper.make_node("Add", "xz", "y")], "inputs": "xz"}),
        ("enlarges by 1", {"nodes": [helper.make_node("Relu", "x", "y")]}),
        ("whole number", {"nodes": [helper.make_node("GlobalAveragePool", "x", "y")]}),
        ("operators", {"nodes": [helper.make_node("Unheard", "x", "y")]}),
        (
            "range",
            {
                "nodes": [
                    constant("white", np.float32(255)),
                    helper.make_node("Mul", ["x", "white"], ["bright"]),
                    *repeat(2, "bright"),
                ]
            },
        ),
    ],
)
def test_a_graph_that_does_not_fit_is_told_why(reason, graph, tmp_path):
    with pytest.raises(unveil.UnveilError, match=f"does not fit: [^;]*{reason}"):
        catalogue.load(write(tmp_path / "theirs.onnx", **graph))


def test_it_is_refused_for_another_task(tmp_path):
    with pytest.raises(unveil.UsageError, match="to upscale, not to dehaze"):
        catalogue.load(write(tmp_path / "theirs.onnx", repeat(2)), "dehaze")
