import csv
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import torch
from PIL import Image

import unveil
from unveil.cli.app import main
from unveil.degrade.resample import bicubic
from unveil.errors import UsageError
from unveil.models import catalogue
from unveil.nn import build
from unveil.nn.network import another_picture
from unveil.train import job, loop
from unveil.train.photos import read_examples
from unveil.train.recipe import built_in, load_recipe
from unveil.train.run import Run
from unveil.train.sampler import Sampler
from unveil.train.start import first_network

CPU = torch.device("cpu")


def fit(recipe, photos, folder, report=lambda *_: None, stop=None):
    network = first_network(recipe)[0]
    examples = read_examples(photos, recipe, network)
    run = Run(folder, recipe, [example.name for example in examples])
    loop.fit(network, examples, run, CPU, report, stop or Event())
    return run


def trained(folder):
    state = torch.load(folder / "checkpoint.pt")["network"]
    return torch.cat([tensor.flatten() for tensor in state.values()])


def train(*arguments):
    return main(["train", *map(str, arguments)])


@pytest.mark.parametrize("name", built_in())
def test_every_built_in_recipe_takes_steps(name, photos, tmp_path):
    recipe = load_recipe(name, steps=2, batch=2, patch=12)
    if name == "gcanet-dehaze":
        recipe = load_recipe(name, steps=2, batch=2, patch=32, network={"side": 16})
    (entry,) = fit(recipe, photos, tmp_path).log
    assert entry.step == 2 and 0 < entry.loss < 1


def test_swapped_gates_come_from_another_patch(photos, tmp_path):
    levels = torch.arange(3.0).view(3, 1, 1, 1).expand(3, 1, 4, 4)
    assert another_picture(torch.mean, levels).flatten().tolist() == [2, 0, 1]
    for swap in (False, True):
        recipe = load_recipe("aidn", steps=3, batch=2, patch=12, swap_gates=swap)
        fit(recipe, photos, tmp_path / str(swap))
    assert not trained(tmp_path / "False").equal(trained(tmp_path / "True"))


@pytest.mark.parametrize("fixed", [False, True])
def test_a_fixed_norm_keeps_its_statistics(fixed, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)  # validating must not release it
    fit(
        load_recipe("gcanet-derain", steps=3, batch=2, patch=16, fixed_norm=fixed), photos, tmp_path
    )
    state = torch.load(tmp_path / "checkpoint.pt")["network"]
    assert state["refine.norm.num_batches_tracked"] == (0 if fixed else 3)
    assert (state["refine.norm.weight"] != 1).any()


def test_training_learns_and_its_result_is_a_model(tiny, photos, tmp_path, capsys):
    assert train(tiny, "--data", photos, "-o", tmp_path, "--steps", 150) == 0
    large = np.asarray(Image.open(photos / "0.png"))[:60]
    small = bicubic(large, 30, 35)
    error = np.abs(unveil.upscale(small, scale=2, model=tmp_path) - large.astype(int)).mean()
    assert error < 0.7 * np.abs(small.repeat(2, 0).repeat(2, 1) - large.astype(int)).mean()
    assert list(csv.DictReader((tmp_path / "log.csv").open()))[-1]["step"] == "150"
    assert catalogue.load(tmp_path).card["training"]["run 1"]["recipe"]["steps"] == 150
    capsys.readouterr()
    assert train(tiny, "--data", photos, "-o", tmp_path) == 2
    assert "--resume" in capsys.readouterr().err
    assert train(tiny, "--data", photos, "-o", tmp_path, "--resume") == 2
    assert "other settings (steps)" in capsys.readouterr().err


@pytest.mark.parametrize("optimiser", ["soap", "adam"])
def test_a_resumed_run_equals_an_unbroken_one(optimiser, tiny, photos, tmp_path):
    recipe, stop = load_recipe(tiny, optimiser=optimiser), Event()
    fit(recipe, photos, tmp_path / "whole")
    run = fit(recipe, photos, tmp_path / "cut", lambda done, _: done > 0.3 and stop.set(), stop)
    assert run.log[-1].step < 15

    def crash(done, _):
        if done > 0.7:
            raise MemoryError

    with pytest.raises(MemoryError):
        fit(recipe, photos, tmp_path / "cut", crash)
    assert fit(recipe, photos, tmp_path / "cut").log[-1].step == 30
    assert torch.equal(trained(tmp_path / "cut"), trained(tmp_path / "whole"))


def test_ctrl_c_saves_a_usable_model(tiny, photos, tmp_path, monkeypatch, capsys):
    real = job.fit

    def interrupted(network, examples, run, device, report, *rest):
        def press(done, entry):
            report(done, entry)
            signal.raise_signal(signal.SIGINT)

        return real(network, examples, run, device, press, *rest)

    monkeypatch.setattr(job, "fit", interrupted)
    assert train(tiny, "--data", photos, "-o", tmp_path) == 130
    assert "--resume" in capsys.readouterr().err
    assert catalogue.load(tmp_path).card["training"]["run 1"]["steps"] == 2


def test_the_schedule_fits_a_time_budget(tiny, photos, tmp_path):
    recipe = load_recipe(tiny, minutes=0.01)
    last = fit(recipe, photos, tmp_path).log[-1]
    assert last.seconds >= 0.6 and recipe.steps == 0
    rates = [recipe.rate_at(100, recipe.progress(100, seconds)) for seconds in (0.1, 0.39, 0.6)]
    assert rates == pytest.approx([recipe.rate, recipe.rate / 2, 0])


def test_two_processes_train_as_one(tiny, photos, tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    recipe = tmp_path / "adam.toml"
    recipe.write_text(Path(tiny).read_text() + 'optimiser = "adam"\n')
    command += ["-m", "unveil", "train", recipe, "--data", photos, "-o", tmp_path / "two"]
    subprocess.run(command, check=True, timeout=300)
    start = first_network(load_recipe(str(recipe)))[0].state_dict()
    fit(load_recipe(str(recipe)), photos, tmp_path / "one")
    moved = trained(tmp_path / "one") - torch.cat([x.flatten() for x in start.values()])
    assert (trained(tmp_path / "two") - trained(tmp_path / "one")).norm() < 0.05 * moved.norm()
    assert catalogue.load(tmp_path / "two").scale == 2


def test_a_run_starts_from_our_weights_at_any_scale():
    network, config, earlier = first_network(
        load_recipe("fast", start="fast", network={"scale": 3})
    )
    assert network.scale == config["scale"] == 3 and "run 1" in earlier
    shipped = catalogue.load("fast").tensors()["layers.0.weight"]
    assert np.array_equal(network.layers[0].weight.detach(), shipped)
    with pytest.raises(UsageError, match="not of the recipe's network"):
        first_network(load_recipe("aidn", start="fast"))


@pytest.mark.parametrize("megapixels", [1, 0.008])
def test_pairs_stay_aligned_through_crops_and_turns(megapixels, tiny, photos, tmp_path):
    for half, scale in (("input", 1), ("target", 2)):
        (tmp_path / half).mkdir()
        for path in photos.iterdir():
            pixels = np.asarray(Image.open(path)).repeat(scale, 0).repeat(scale, 1)
            Image.fromarray(pixels).save(tmp_path / half / path.name)
    recipe = load_recipe(tiny, megapixels=megapixels)
    network = build(recipe.network)
    examples = read_examples(tmp_path, recipe, network)
    assert sum(example.target.size / 3 for example in examples) <= megapixels * 1e6
    inputs, targets = Sampler(examples, recipe, network, CPU).batch("seed", 32)
    assert torch.equal(torch.nn.functional.interpolate(inputs, scale_factor=2), targets)


def test_degrade_writes_pairs_and_a_mismatch_is_named(tiny, photos, tmp_path, capsys):
    pairs = tmp_path / "pairs"
    command = ["degrade", "camera", str(photos), "--scale", "2", "-o", str(pairs)]
    assert main(command) == 0
    sizes = [Image.open(pairs / half / "1.png").size for half in ("input", "target")]
    assert sizes == [(35, 30), (70, 60)]
    first = (pairs / "input/1.png").read_bytes()
    assert main(command) == 2
    assert main([*command, "--overwrite"]) == 0
    assert (pairs / "input/1.png").read_bytes() == first
    shutil.copy(photos / "2.png", pairs / "input")
    capsys.readouterr()
    assert train(tiny, "--data", pairs, "-o", tmp_path / "run") == 1
    assert "2.png" in capsys.readouterr().err and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("base = ", "not valid TOML"),
        ('base = "aidn"\nstepz = 3', "unknown key 'stepz'"),
        ('base = "aidn"\nbatch = "many"', "batch cannot be"),
        ('base = "aidn"\nformat = 2', "later version"),
        ('base = "aidn"\ntask = "dehaze"', "cannot dehaze"),
    ],
)
def test_a_wrong_recipe_gets_one_line(text, cause, photos, tmp_path, capsys):
    (tmp_path / "wrong.toml").write_text(text)
    assert train(tmp_path / "wrong.toml", "--data", photos, "-o", tmp_path / "run") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
