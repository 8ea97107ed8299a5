"""Our default settings against other engines and other networks."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

import unveil
from benchmarks import inputs
from benchmarks.timing import Table, memory_kept, race, seconds, timed
from unveil.evaluate.metrics import score
from unveil.machine import cores
from unveil.models import catalogue, weights
from unveil.models.export import export
from unveil.models.model import Model
from unveil.models.runtime import core
from unveil.raster import Pixels

Peer = Callable[[Pixels], Any]
"""From 1×3×H×W floats to the same. Peers are not charged for converting from and to bytes."""


def pytorch(model: Model) -> Peer:
    torch.set_num_threads(cores())
    network = weights.network(model).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return torch.inference_mode()(lambda x: network(torch.from_numpy(x)).numpy())


def onnx_runtime(path: Path) -> Peer:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = cores()
    # Its idle threads would spin through the next contender's turn.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, settings)
    return lambda x: session.run(None, {"input": x})[0]


def stock_openvino(path: Path) -> Peer:
    request = core().compile_model(path, "CPU").create_infer_request()
    return lambda x: request.infer([x], share_inputs=True, share_outputs=True)[0]


def on_ncnn(path: Path) -> Peer:
    import ncnn

    network = ncnn.Net()
    network.opt.num_threads = cores()
    network.load_param(str(path))
    network.load_model(str(path.with_suffix(".bin")))

    def run(x: Pixels) -> Pixels:
        with network.create_extractor() as extractor:
            extractor.input(network.input_names()[0], ncnn.Mat(x[0]))
            return extractor.extract(network.output_names()[0])[1].numpy().copy()[None]

    return run


def _peers(model: Model, asked: Namespace, scratch: Path) -> dict[str, Peer]:
    if model.name == "photo":
        return {"Real-ESRGAN's light model on ncnn": on_ncnn(asked.ncnn)} if asked.ncnn else {}
    if model.name == "fast":
        return {"SPAN on stock OpenVINO": stock_openvino(asked.span)} if asked.span else {}
    export(model, path := scratch / f"{model.name}.onnx")
    return {
        "the same on stock OpenVINO": stock_openvino(path),
        "the same on ONNX Runtime": onnx_runtime(path),
        "the same on PyTorch": pytorch(model),
    }


def against_peers(asked: Namespace, scratch: Path) -> Table:
    """Array in, array out"""
    yield "model and input", "time", "PSNR", "peer", "its time", "its PSNR", "times as fast"
    for name in ("aidn", "gcanet-derain", "photo", "fast"):
        model = catalogue.load(name)
        height, width = (360, 640) if model.scale > 1 else (720, 1280)
        clean = inputs.photo(height * model.scale, width * model.scale)
        source, truth = inputs.pair(clean, model.task, model.scale)
        ours, given = partial(unveil.restore, source, model.task, name), inputs.planes(source)
        with memory_kept():
            peers = _peers(model, asked, scratch)
            results = [ours(), *(inputs.rounded(peer(given)) for peer in peers.values())]
            work = [ours, *(partial(peer, given) for peer in peers.values())]
            times = race([partial(timed, one) for one in work], asked.rounds)
        scores = [f"{score(result, truth, model.task, model.scale).psnr:.2f}" for result in results]
        label = f"`{name}`{f' ×{model.scale}' * (model.scale > 1)}, {width}×{height}"
        mine = label, seconds(times[0]), scores[0]
        if not peers:
            yield *mine, "none given", "", "", ""
        for peer, time, psnr in zip(peers, times[1:], scores[1:], strict=True):
            yield *mine, peer, seconds(time), psnr, f"{time / times[0]:.2f}"
            mine = "", "", ""
