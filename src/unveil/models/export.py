"""Writes a model as one ONNX file, for other tools."""

import json
from pathlib import Path

from unveil.files import whole_file
from unveil.models.model import GRAPH, Model


def export(model: Model, target: Path) -> None:
    """The graph does the whole job, on N×3×H×W float32 RGB in 0-1 of any height and width."""
    if model.network:
        from unveil.models import tracing, weights

        graph = tracing.whole_graph(weights.network(model))
        facts = {"task": model.task, "scale": str(model.scale), "card": json.dumps(model.card)}
        for key, value in facts.items():
            graph.metadata_props.add(key=key, value=value)
        data = graph.SerializeToString()
    else:
        data = model.tensors()[GRAPH + "apply"].tobytes()  # it is such a file already
    with whole_file(target) as partial:
        partial.write_bytes(data)
