import numpy as np
import pytest
import torch

from unveil.models import catalogue, int8, transposed
from unveil.models.runtime import EXACT, core, ops, ov


@pytest.mark.parametrize("size", [(1, 1), (2, 5), (9, 6)])
def test_the_ordinary_convolution_equals_torchs_transposed_one(size):
    torch.manual_seed(sum(size))
    layer, features = torch.nn.ConvTranspose2d(5, 3, 4, 2, 1), torch.randn(1, 5, *size)
    weights, bias = (parameter.detach().numpy() for parameter in layer.parameters())
    given = ops.parameter(ov.PartialShape([1, 5, -1, -1]), np.float32)
    up = ops.convolution_backprop_data(given, weights, [2, 2], None, [1, 1], [1, 1])
    result = ops.relu(ops.add(up, bias.reshape(1, -1, 1, 1)))
    result.output(0).set_names({"up"})
    graph = ov.Model([result], [given])

    transposed.replace_all(graph)

    assert "ConvolutionBackpropData" not in {node.get_type_name() for node in graph.get_ops()}
    found = core().compile_model(graph, "CPU", EXACT)(features.numpy())[0]
    np.testing.assert_allclose(found, layer(features).relu().detach(), atol=1e-5)


def test_the_derainer_rounds_its_cells_before_it_spreads_them():
    graph = int8.lowered(catalogue.load("gcanet-derain").tensors())
    (spread,) = (node for node in graph.get_ops() if node.get_type_name() == "DepthToSpace")
    assert spread.input_value(0).get_node().get_type_name() == "FakeQuantize"
