"""Reads the checkpoints of GCANet's authors, and any that their training script wrote."""

import re
from pathlib import Path

import torch
from torch import Tensor

from unveil.errors import UnveilError
from unveil.models.model import Model
from unveil.models.weights import describe
from unveil.nn import GCANet

_RENAMED = {
    "conv1": "encoder.0.conv",
    "conv2": "encoder.1.conv",
    "conv3": "encoder.2.conv",
    "norm1": "encoder.0.norm",
    "norm2": "encoder.1.norm",
    "norm3": "encoder.2.norm",
    "deconv3": "up.conv",
    "norm4": "up.norm",
    "deconv2": "refine.conv",
    "norm5": "refine.norm",
    "deconv1": "colour",
}
_IN_BLOCK = {"pre_conv": "smooth.{}", "conv": "layers.{}.conv", "norm": "layers.{}.norm"}


def _our_key(key: str) -> str:
    layer, _, kind = key.removeprefix("module.").rpartition(".")
    if found := re.fullmatch(r"res(\d)\.(pre_conv|conv|norm)(\d)", layer):
        layer = f"context.{int(found[1]) - 1}." + _IN_BLOCK[found[2]].format(int(found[3]) - 1)
    return f"{_RENAMED.get(layer, layer)}.{kind}"


def _converted(theirs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Their network takes and gives 0-255, and ours 0-1."""
    state = {_our_key(key): tensor.float() for key, tensor in theirs.items()}
    state["encoder.0.conv.weight"] *= 255
    state["colour.weight"] /= 255
    state["colour.bias"] /= 255
    return state


def _gives_pictures(network: GCANet) -> bool:
    """Their derainer predicts the picture and their dehazer a change, which no key tells.

    On a bright ramp, a picture is bright too, and a change is near zero or below.
    """
    ramp = torch.linspace(0.2, 0.9, 32).expand(1, 3, 32, 32)
    with torch.no_grad():
        return bool(network.eval().run(ramp).mean() > 0.2)


def read_checkpoint(path: Path) -> Model:
    network = GCANet(residual=False)
    try:
        network.load_state_dict(_converted(torch.load(path, "cpu", weights_only=True)))
    except Exception as error:  # torch raises many kinds for a file that is not a checkpoint
        raise UnveilError(
            f"{path} is damaged, or is not a checkpoint of GCANet's authors; for another maker's"
            " upscaler, give its .onnx file"
        ) from error
    network.residual = not _gives_pictures(network)
    config = {"name": "GCANet", "norm": "instance", "residual": network.residual}
    card = {"summary": "A checkpoint in the format of GCANet's authors"}
    return describe(path, network, config, "dehaze" if network.residual else "derain", card)
