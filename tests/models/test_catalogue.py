import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import save_file

import unveil
from unveil.cli.app import main
from unveil.engine.runner import open_runner
from unveil.evaluate.metrics import psnr
from unveil.models import catalogue, weights
from unveil.models.model import GRAPH, write
from unveil.models.rebuild import rebuild
from unveil.nn import build

TINY = {"name": "Plain", "scale": 2, "width": 8, "depth": 3}


def saved(path, calibration=None):
    torch.manual_seed(0)
    network = build(TINY)
    weights.save(path, network, TINY, "upscale", {"summary": "tiny \x1b[31m"}, calibration)
    return network


def test_the_shipped_names_and_scales():
    assert {model.name: catalogue.scales(model.name) for model in catalogue.shipped()} == {
        "aidn": (2, 3, 4),
        "fast": (2, 4),
        "gcanet-dehaze": (1,),
        "gcanet-derain": (1,),
        "photo": (2, 4),
    }
    assert all(catalogue.load(name, task) for task, name in catalogue.DEFAULTS.items())
    assert catalogue.load("aidn") is catalogue.load("aidn", "upscale", 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nonesuch",), "there is no model nonesuch.*photo"),
        (("aidn", "derain"), "to upscale, not to derain; use gcanet-derain"),
        (("fast", "upscale", 3), "use 2 or 4"),
    ],
)
def test_a_wrong_choice_names_the_right_ones(arguments, message):
    with pytest.raises(unveil.UsageError, match=message):
        catalogue.load(*arguments)


def test_a_runs_folder_gives_back_its_exact_weights(tmp_path):
    network = saved(tmp_path / "run" / catalogue.RUN_RESULT)
    model = catalogue.load(tmp_path / "run")
    assert (model.name, model.task, model.scale, model.network) == ("run", "upscale", 2, TINY)
    assert network.training
    torch.testing.assert_close(
        weights.network(model).state_dict(), network.state_dict(), rtol=0, atol=0
    )


def test_only_a_calibrated_model_runs_in_int8(tmp_path):
    saved(path := tmp_path / "mine.safetensors")
    assert open_runner(catalogue.load(path), "cpu").precision != "int8"
    saved(path, torch.rand(4, 3, 16, 16))
    shipped = open_runner(catalogue.load("fast"), "cpu")
    assert open_runner(catalogue.load(path), "cpu").precision == shipped.precision


def test_rebuilding_puts_a_graph_right_and_keeps_the_rest(tmp_path):
    saved(path := tmp_path / "mine.safetensors", torch.rand(4, 3, 16, 16))
    good, tensors = path.read_bytes(), catalogue.load(path).tensors()
    stale = tensors | {GRAPH + "apply": np.zeros(3, np.uint8)}
    write(replace(catalogue.load(path), tensors=lambda: stale))
    with pytest.raises(unveil.UnveilError, match="damaged"):
        unveil.upscale(np.zeros((4, 4, 3), np.uint8), 2, model=path)
    rebuild(catalogue.load(path))
    assert path.read_bytes() == good


@pytest.mark.parametrize("suffix", ["safetensors", "pth", "onnx", "png"])
@pytest.mark.parametrize("length", [0, 5000])
def test_an_empty_or_cut_off_file_gets_one_line(suffix, length, tmp_path):
    path = tmp_path / f"broken.{suffix}"
    path.write_bytes(catalogue.load("fast").path.read_bytes()[:length])
    with pytest.raises(unveil.UnveilError, match=r"^[^\n]*damaged[^\n]*$"):
        catalogue.load(path)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [(None, "not a model"), ({"unveil": '{"format": 99}'}, "later version")],
)
def test_other_safetensors_files_are_refused(metadata, message, tmp_path):
    save_file({"x": np.zeros(1)}, path := tmp_path / "other.safetensors", metadata)
    with pytest.raises(unveil.UnveilError, match=message):
        catalogue.load(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_runs_no_code(tmp_path):
    torch.save({"conv1.weight": Trap(tmp_path / "ran")}, tmp_path / "trap.pth")
    with pytest.raises(unveil.UnveilError):
        catalogue.load(tmp_path / "trap.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("task", ["dehaze", "derain"])
def test_the_authors_checkpoints_reproduce_their_script(task, shared, tmp_path):
    path = tmp_path / "unnamed.pth"  # the content tells the task
    path.write_bytes((shared / "checkpoints" / f"wacv_gcanet_{task}.pth").read_bytes())
    source, expected = (
        np.asarray(Image.open(shared / "reference" / f"{task}-{end}.png").convert("RGB"))
        for end in ("input", "output")
    )
    assert open_runner(catalogue.load(path, task), "cpu").precision == "float32"
    assert psnr(unveil.restore(source, task, path, device="cpu"), expected) >= 50


def test_the_models_command(capsys, tmp_path):
    assert main(["models"]) == 0
    assert "gcanet-derain" in capsys.readouterr().out
    assert main(["models", "aidn", "--json"]) == 0
    assert [m["scale"] for m in json.loads(capsys.readouterr().out)["models"]] == [2, 3, 4]
    saved(tmp_path / "mine.safetensors")
    assert main(["models", str(tmp_path / "mine.safetensors")]) == 0
    assert "summary: tiny \\x1b[31m\n" in capsys.readouterr().out
