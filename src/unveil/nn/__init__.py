"""The networks, as plain torch modules: N×3×H×W in [0, 1], in and out."""

from collections.abc import Mapping
from typing import Any

from unveil.errors import UsageError
from unveil.nn.aidn import AIDN
from unveil.nn.gcanet import GCANet
from unveil.nn.guided import GuidedGCANet
from unveil.nn.network import Network
from unveil.nn.plain import Plain

__all__ = ["AIDN", "GCANet", "GuidedGCANet", "Network", "Plain", "build"]


def build(config: Mapping[str, Any]) -> Network:
    """Make the network that `config` describes: a class's `name`, and its arguments."""
    classes = {kind.__name__: kind for kind in (AIDN, GCANet, GuidedGCANet, Plain)}
    arguments = dict(config)
    name = arguments.pop("name", None)
    if name not in classes:
        raise UsageError(f"there is no network named {name!r}; use {', '.join(classes)}")
    try:
        return classes[name](**arguments)
    except (TypeError, ValueError) as error:
        raise UsageError(f"wrong settings for the network {name}: {error}") from error
