"""A training run from start to end: a recipe and a folder in, a model's file out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

import torch
from torch import Tensor

from unveil.errors import UsageError
from unveil.models import weights
from unveil.models.catalogue import RUN_RESULT
from unveil.nn import Network
from unveil.train import team
from unveil.train.loop import fit, usable
from unveil.train.photos import read_examples
from unveil.train.recipe import Recipe
from unveil.train.run import CHECKPOINT, LOG, Entry, Run
from unveil.train.sampler import Example, Sampler
from unveil.train.start import first_network

CALIBRATION = 64


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "mps":
        raise UsageError("training needs float64, which mps lacks; use --device cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("PyTorch finds no CUDA device; use --device cpu")
    return torch.device(name)


def calibration(examples: Sequence[Example], recipe: Recipe, network: Network) -> Tensor:
    """Inputs like those of training, from which int8 takes its ranges."""
    some = usable(examples, recipe, network)
    some = some[:: len(some) // (2 * CALIBRATION) + 1]
    sampler = Sampler(some, replace(recipe, shrinks=[1.0]), network, torch.device("cpu"))
    return sampler.batch("calibration", CALIBRATION)[0]


def train(
    recipe: Recipe,
    data: Path,
    folder: Path,
    device: torch.device,
    report: Callable[[float, Entry | None], None],
    stop: Event,
    resume: bool = False,
    overwrite: bool = False,
) -> bool:
    """Train into `folder`, and write the model there. False if `stop` ended the run early."""
    network, config, earlier = first_network(recipe)
    files = [folder / name for name in (CHECKPOINT, LOG, RUN_RESULT)]
    if resume and overwrite:
        raise UsageError("--resume and --overwrite exclude each other; give one")
    if not (resume or overwrite) and any(file.exists() for file in files):
        raise UsageError(f"{folder} already holds a run; give --resume or --overwrite")
    with team.joined(device):
        if recipe.batch % team.size():
            raise UsageError(
                f"{team.size()} processes share each batch; give a --batch they divide"
            )
        examples = read_examples(data, recipe, network)
        folder.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made fails now
        run = Run(folder, recipe, [example.name for example in examples])
        finished = fit(network, examples, run, device, report, stop, resume)
        if team.rank() == 0:
            card = {"training": earlier | {f"run {len(earlier) + 1}": run.summary(device)}}
            inputs = calibration(examples, recipe, network) if finished else None  # Ctrl-C is quick
            weights.save(folder / RUN_RESULT, network, config, recipe.task, card, inputs)
    return finished
