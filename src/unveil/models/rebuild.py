"""`python -m unveil.models.rebuild [FILE...]` makes stored graphs again after a change to nn/."""

import sys
from dataclasses import replace
from pathlib import Path

from unveil.models import catalogue, weights
from unveil.models.model import GRAPH, Model, write


def rebuild(model: Model) -> None:
    """The weights, the card and the int8 ranges stay as they are."""
    network = weights.network(model)
    fresh = weights.describe(model.path, network, model.network, model.task, model.card)
    graphs = {key: value for key, value in fresh.tensors().items() if key.startswith(GRAPH)}
    tensors = model.tensors() | graphs
    write(replace(model, geometry=fresh.geometry, tensors=lambda: tensors))


if __name__ == "__main__":
    for one in [catalogue.load(Path(name)) for name in sys.argv[1:]] or catalogue.shipped():
        rebuild(one)
