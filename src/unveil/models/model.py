"""What the engine needs to know about a model, and how our files store it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from unveil.errors import UnveilError
from unveil.files import whole_file

FORMAT = 1
Tensors = dict[str, NDArray[Any]]
"""The state dict, ONNX graphs as bytes under GRAPH + name, and int8 ranges under RANGE + name."""
GRAPH, RANGE = "graph:", "range:"
KERNEL = RANGE + "kernel:"
"""With a layer's name: its whole numbers, where calibration has fitted them."""
USUAL_STATE = RANGE + "state"
"""One state for all pictures, which int8 folds into its weights. Only where that costs little."""


@dataclass(frozen=True)
class Geometry:
    """How a picture may be cut up. `nn.Network` explains the first four."""

    margin: int
    alignment: int
    patches: int = 0
    overview: int = 0
    multiple: int = 1
    least: int = 1
    fixed: tuple[int, int] | None = None
    """Another maker's graph may need sides that are multiples, or large enough, or just these."""

    def padded(self, height: int, width: int) -> tuple[int, ...]:
        """The size at which the graph can take a tile."""
        sides = (max(side, self.least) for side in (height, width))
        return self.fixed or tuple(side + -side % self.multiple for side in sides)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    path: Path
    task: str
    scale: int
    network: dict[str, Any]
    """What `nn.build` takes. It is empty for another maker's graph."""
    card: dict[str, Any]
    geometry: Geometry
    precision: str
    """The coarsest arithmetic that keeps its quality: int8, bfloat16 or float32."""
    tensors: Callable[[], Tensors] = field(repr=False)


def write(model: Model) -> None:
    """Store `model` at its path."""
    keys = ("task", "scale", "network", "card", "precision")
    header = {key: getattr(model, key) for key in keys} | {"geometry": asdict(model.geometry)}
    with whole_file(model.path) as partial:
        metadata = {"unveil": json.dumps({"format": FORMAT} | header)}
        partial.write_bytes(save(model.tensors(), metadata))


def read(path: Path, name: str) -> Model:
    """Open one of our files. Only its header is read until the tensors are asked for."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["unveil"])
        if header.pop("format") > FORMAT:
            raise UnveilError(f"{path} is from a later version of unveil; upgrade unveil")
        header["geometry"] = Geometry(**header["geometry"])
        return Model(name, path, tensors=lambda: load_file(path), **header)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UnveilError(
            f"{path} is damaged, or is not a model; give a result of `unveil train`,"
            " a GCANet .pth checkpoint or an .onnx upscaler"
        ) from error
