import os

import cv2
import numpy as np
import onnx
import pytest

import unveil
from unveil.cli.app import main
from unveil.evaluate.metrics import psnr
from unveil.models import catalogue

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


@pytest.mark.parametrize("model", catalogue.shipped(), ids=lambda model: model.path.stem)
def test_an_export_agrees_with_the_engine_in_other_runtimes(model, tmp_path, thumbnail):
    path = tmp_path / "model.onnx"
    assert main(["export", model.name, "--scale", str(model.scale), "-o", str(path)]) == 0
    graph = onnx.load(path)
    assert graph.ir_version <= 9
    assert [entry.version for entry in graph.opset_import] == [17]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, opencv = onnxruntime.InferenceSession(path, options), cv2.dnn.readNetFromONNX(path)
    size = {"scale": model.scale} if model.scale > 1 else {}
    for height, width in ((37, 53), (67, 29)):
        pixels = thumbnail("hazy", height, width)
        ours = unveil.restore(pixels, model.task, model.name, precision="float32", **size)
        batch = pixels.transpose(2, 0, 1)[None] / np.float32(255)
        opencv.setInput(batch)
        for result in (session.run(None, {"input": batch})[0], opencv.forward()):
            assert psnr(result[0].transpose(1, 2, 0) * 255, ours) >= 45


def test_an_export_takes_a_batch_and_comes_back_as_a_model(tmp_path, thumbnail):
    path, pixels = tmp_path / "fast.onnx", thumbnail()
    assert main(["export", "fast", "--scale", "2", "-o", str(path)]) == 0
    batch = np.zeros((2, 3, 5, 7), np.float32)
    assert onnxruntime.InferenceSession(path).run(None, {"input": batch})[0].shape == (2, 3, 10, 14)
    ours = unveil.upscale(pixels, 2, model="fast", precision="float32")
    assert psnr(unveil.upscale(pixels, 2, model=path, tile=24), ours) >= 55
    assert psnr(unveil.upscale(pixels, 2, model=path, precision="bfloat16"), ours) >= 45
    assert main(["export", str(path), "-o", str(path), "--overwrite"]) == 2


@pytest.mark.parametrize("name", ["kept.onnx", "photo.jpg"])
def test_export_writes_over_nothing(name, tmp_path):
    (tmp_path / name).write_text("mine")
    assert main(["export", "fast", "-o", str(tmp_path / name)]) == 2
    assert (tmp_path / name).read_text() == "mine"
