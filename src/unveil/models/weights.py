"""Between torch modules and model files. This needs the `train` extra."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unveil.errors import UnveilError, UsageError
from unveil.models.calibration import calibrate
from unveil.models.model import GRAPH, RANGE, Geometry, Model, Tensors, write
from unveil.models.tracing import step_graphs
from unveil.nn import Network, build


def describe(
    path: Path,
    network: Network,
    config: Mapping[str, Any],
    task: str,
    card: Mapping[str, Any],
    calibration: Tensor | None = None,
    compact: bool = False,
) -> Model:
    """Make a model in memory, as `save` would store it."""
    network = copy.deepcopy(network).to("cpu", torch.float32).eval()
    tensors: Tensors = {}
    for name, tensor in network.state_dict().items():
        stored = tensor.half() if compact and tensor.ndim == 4 else tensor
        tensors[name] = stored.contiguous().numpy()
    for name, graph in step_graphs(network).items():
        tensors[GRAPH + name] = np.frombuffer(graph, np.uint8)
    geometry = Geometry(network.margin, network.alignment, network.patches, network.overview)
    precision = "float32" if network.delicate else "bfloat16"
    # A network that sees only an overview is quick as it is, and its errors would cover a picture.
    if calibration is not None and not (network.delicate or network.overview):
        extras = calibrate(tensors, calibration.detach().to("cpu", torch.float32).numpy())
        tensors, precision = tensors | extras, "int8" if extras else precision
    facts = task, network.scale, dict(config), dict(card), geometry, precision
    return Model(path.stem, path, *facts, lambda: tensors)


def save(
    path: Path,
    network: Network,
    config: Mapping[str, Any],
    task: str,
    card: Mapping[str, Any],
    calibration: Tensor | None = None,
    compact: bool = False,
) -> None:
    """Write one .safetensors file with the weights, their graphs, `config` and `card`.

    `calibration` is N×3×H×W typical inputs in 0-1; without it the model cannot run in int8.
    `compact` stores the convolutions' kernels as float16, as the shipped files do.
    """
    write(describe(Path(path), network, config, task, card, calibration, compact))


def network(model: Model) -> Network:
    """The torch module of `model`, on the CPU and in eval mode."""
    if not model.network:
        raise UsageError(
            f"{model.path} is only an ONNX graph, which PyTorch cannot run; use one of unveil's"
            " own models, or --device cpu to restore with this one"
        )
    module, tensors = build(model.network), model.tensors()
    weights = {k: torch.tensor(v) for k, v in tensors.items() if not k.startswith((GRAPH, RANGE))}
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise UnveilError(f"{model.path} does not fit its own network; train it again") from error
    return module.eval()
