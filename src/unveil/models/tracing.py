"""Turns the torch modules into ONNX graphs, which is the only way that any graph is made."""

import io
import warnings
from collections.abc import Callable

import onnx
import torch
from torch import Tensor, nn

from unveil.nn import Network

OPSET = 17
PICTURE = {0: "batch", 2: "height", 3: "width"}
FREE_AXES = {
    "input": PICTURE,
    "sample": PICTURE,
    "tile": {2: "height", 3: "width"},
    "rows": {0: "height"},
    "columns": {0: "width"},
}


class _Method(nn.Module):
    """One of a network's methods as a module, called with its inputs by name."""

    def __init__(self, network: Network, method: Callable[..., Tensor], names: list[str]) -> None:
        super().__init__()
        self.network, self.method, self.names = network, method, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.method(**dict(zip(self.names, inputs, strict=True)))


def _trace(
    network: Network, method: Callable[..., Tensor], inputs: dict[str, Tensor], weights: bool
) -> onnx.ModelProto:
    file, free = io.BytesIO(), {name: FREE_AXES[name] for name in inputs if name in FREE_AXES}
    if "input" in inputs:
        free["output"] = {0: "batch", 2: "output_height", 3: "output_width"}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Method(network, method, list(inputs)).eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes=free,
            opset_version=OPSET,
            dynamo=False,  # the newer exporter starts at opset 18, and takes ten times as long
            export_params=weights,
            do_constant_folding=weights,
            keep_initializers_as_inputs=not weights,  # or equal weights would be merged
        )
    return onnx.load_from_string(file.getvalue())


def _stored(model: onnx.ModelProto) -> bytes:
    """Name the weights as the state dict does. Other values keep their modules' names."""
    for value in model.graph.input:
        value.name = value.name.removeprefix("network.")
    for node in model.graph.node:
        node.name = ""
        node.input[:] = [name.removeprefix("network.") for name in node.input]
    return model.SerializeToString()


def step_graphs(network: Network) -> dict[str, bytes]:
    """The graphs "apply" and, if there is a state, "measure". Their weights are further inputs."""
    graphs, inputs = {}, {"tile": torch.zeros(1, 3, 18, 24)}
    if side := network.overview or network.patches:
        sample = {"sample": torch.zeros(1, 3, side, side)}
        graphs["measure"] = _trace(network, network.measure, sample, weights=False)
        with torch.no_grad():
            inputs["state"] = network.measure(**sample)
    if network.scale == 1:
        inputs["strength"] = torch.ones(1)
    if network.overview:
        inputs |= {"rows": torch.zeros(18), "columns": torch.zeros(24)}
    graphs["apply"] = _trace(network, network.restore, inputs, weights=False)
    return {name: _stored(graph) for name, graph in graphs.items()}


def whole_graph(network: Network) -> onnx.ModelProto:
    """The whole job with its weights: "input" to "output", N×3×H×W float32 RGB in 0-1."""
    picture = {"input": torch.zeros(1, 3, 18, 24)}
    return _trace(network, lambda input: network(input), picture, weights=True)
