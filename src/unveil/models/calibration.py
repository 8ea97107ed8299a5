"""Finds what int8 needs to know about a model, and checks that the model can bear it."""

import numpy as np

from unveil.models import int8
from unveil.models.graphs import bound
from unveil.models.int8 import Feed
from unveil.models.model import GRAPH, USUAL_STATE, Tensors
from unveil.models.rounding import Floats
from unveil.models.runtime import EXACT, core, ov

LEAST_AGREEMENT = 44
"""The PSNR of int8 against float32, in dB, below which a model keeps to floating point."""
GOOD_AGREEMENT, FEW_WEIGHTS = 48, 200_000
"""Below either, kernels are fitted to the pictures. That takes time, and a byte a weight."""
STATE_AGREEMENT = 49
"""The same for one state against each patch's own, which is hardly truer: at 50, AIDN ×4 loses
0.02 dB on whole pictures."""


def _results(graph: ov.Model, feeds: list[Feed]) -> Floats:
    compiled = core().compile_model(graph, "CPU", EXACT)
    return np.stack([compiled(feed)[0] for feed in feeds])


def _psnr(first: Floats, second: Floats) -> float:
    return float(-10 * np.log10(np.square(first - second).mean() + 1e-12))


def _extremes(height: int, width: int) -> Floats:
    """Hard edges in black, white and full colours, as in text and drawings, which photos lack."""
    draw, pictures = np.random.default_rng(0), []
    for channels in (1, 3):
        for side in (2, 5):
            blocks = draw.integers(0, 2, (channels, height, width)).repeat(side, 1).repeat(side, 2)
            pictures.append(np.broadcast_to(blocks[:, :height, :width], (3, height, width)))
    return np.array(pictures, np.float32)


def _evened(extent: Floats) -> Floats:
    """Widen the narrow channels, whose small steps leave few levels to the weights on them."""
    reach = np.maximum(abs(extent).max(0), 1e-6)
    return extent * np.sqrt(reach.max() / reach)


def calibrate(tensors: Tensors, pictures: Floats) -> Tensors:
    """What to store beside `tensors`, given N×3×H×W typical inputs. Nothing, if int8 would harm."""
    exact, typical = bound(tensors, "apply"), len(pictures)
    takes = {parameter.get_friendly_name() for parameter in exact.get_parameters()}
    fixed = {"strength": np.ones(1, np.float32)} if "strength" in takes else {}
    tiles = np.concatenate([pictures, _extremes(*pictures.shape[2:])])[:, None]
    feeds, extras = [{"tile": tile} | fixed for tile in tiles], {}
    if GRAPH + "measure" in tensors:
        measure = core().compile_model(bound(tensors, "measure"), "CPU", EXACT)
        own = [feed | {"state": measure(feed["tile"])[0]} for feed in feeds]
        expected = _results(exact, own[:typical])
        extras = {USUAL_STATE: np.mean([feed["state"] for feed in own[:typical]], 0)}
        shared = _results(int8.graph_for(tensors | extras), feeds[:typical])
        if _psnr(shared, expected) < STATE_AGREEMENT:
            feeds, extras = own, {}
    else:
        expected = _results(exact, feeds[:typical])
    graph = int8.graph_for(tensors | extras)
    usual, widest = int8.ranges(graph, feeds[:typical]), int8.ranges(graph, feeds[typical:])
    narrow, evened = dict(extras), dict(extras)
    for name, (low, high) in usual.items():
        # Photos' ranges would clip text, and the whole of the extremes' would coarsen photos.
        wide = np.stack([np.minimum(low, widest[name][0]), np.maximum(high, widest[name][1])])
        narrow[name] = (usual[name] + wide) / 2
        evened[name] = _evened(narrow[name])

    def judged(trial: Tensors) -> tuple[float, Tensors]:
        return _psnr(_results(int8.lowered(tensors | trial), feeds[:typical]), expected), trial

    trials = [judged(narrow), judged(evened)]
    small = sum(tensor.size for tensor in tensors.values() if tensor.ndim == 4) < FEW_WEIGHTS
    if small or max(agreement for agreement, _ in trials) < GOOD_AGREEMENT:
        trials += [judged(t | int8.kernels(tensors | t, feeds)) for t in (narrow, evened)]
    agreement, best = max(trials, key=lambda trial: trial[0])
    return best if agreement >= LEAST_AGREEMENT else {}
