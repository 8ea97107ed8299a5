"""The one training loop."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event

import torch
from torch import Tensor

from unveil.errors import UnveilError
from unveil.nn import Network
from unveil.train import team
from unveil.train.recipe import Recipe
from unveil.train.run import Entry, Run
from unveil.train.sampler import Example, Sampler
from unveil.train.step import Stepper, has_bfloat16

SAVE_SECONDS = 30
HELD_OUT = 16
VALIDATION_BATCHES = 4
PIXELS_PER_DRAW = 1 << 25
"""A GPU degrades many batches at once, to spread the cost of launching the kernels."""


def usable(examples: Sequence[Example], recipe: Recipe, network: Network) -> list[Example]:
    """The photos that a patch fits in. There must be two, since one is held out."""
    side = 1 if network.overview else recipe.patch * network.scale
    found = [example for example in examples if min(example.target.shape[:2]) >= side]
    if len(found) < 2:
        raise UnveilError(
            f"training needs two photos or more of at least {side}×{side} pixels, and found"
            f" {len(found)}; add photos, or lower --patch"
        )
    return found


def hold_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Split into photos to learn from and a few, spread through the folder, to validate on."""
    every = max(10, len(examples) // HELD_OUT)
    return [e for index, e in enumerate(examples) if index % every], examples[::every]


def _learning(network: Network, recipe: Recipe) -> None:
    """A small batch's statistics are noise, which hides from a network how bright a picture is."""
    for module in network.modules():
        module.training = not (recipe.fixed_norm and isinstance(module, torch.nn.BatchNorm2d))


@torch.no_grad()
def _validate(network: Network, batches: list[tuple[Tensor, Tensor]]) -> float:
    """The mean PSNR on RGB, capped at 50 dB so that an untouched patch cannot swamp it."""
    network.eval()
    device = batches[0][0].device
    with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
        errors = [(network(x) - target).square().mean((1, 2, 3)) for x, target in batches]
    return float(-10 * torch.cat(errors).clamp(min=1e-5).log10().mean())


def fit(
    network: Network,
    examples: Sequence[Example],
    run: Run,
    device: torch.device,
    report: Callable[[float, Entry | None], None],
    stop: Event,
    resume: bool = True,
) -> bool:
    """Train until the budget is spent (True) or `stop` is set (False).

    `report` gets the share done and the newest row of the log.
    """
    recipe, stepper = run.recipe, Stepper(network, run.recipe, device)
    if resume:
        run.resume(network, stepper.optimiser)
    learn, held = hold_out(usable(examples, recipe, network))
    sampler = Sampler(learn, recipe, network, device)
    judge = Sampler(held, replace(recipe, patterns=0, recolour=0), network, device)
    batches = [judge.batch(f"held out {n}", recipe.batch) for n in range(VALIDATION_BATCHES)]
    per_draw = max(1, PIXELS_PER_DRAW // (recipe.batch * sampler.side**2)) if stepper.cuda else 1

    step, seconds = (run.log[-1].step, run.log[-1].seconds) if run.log else (0, 0.0)
    began, saved_step, saved_seconds = time.monotonic() - seconds, step, seconds
    losses, drawn, stopping = torch.zeros((), device=device), None, False
    share = slice(team.rank(), None, team.size())
    _learning(network, recipe)
    while (progress := recipe.progress(step, seconds)) < 1 and not stopping:
        draw, index = divmod(step, per_draw)
        if drawn is None or index == 0:
            pairs = sampler.batch(f"{recipe.seed} {draw}", per_draw * recipe.batch)
            drawn = [half.split(recipe.batch) for half in pairs]
        rate = recipe.rate_at(step, progress)
        losses += stepper(step, rate, drawn[0][index][share], drawn[1][index][share])
        step += 1
        seconds, stopping = team.agree(time.monotonic() - began, stop.is_set())
        ending = recipe.progress(step, seconds) >= 1 or stopping
        if ending or seconds - saved_seconds >= SAVE_SECONDS:
            if not losses.isfinite():
                raise UnveilError("training diverged; lower the recipe's rate and start again")
            loss = float(losses) / (step - saved_step)
            run.log.append(Entry(step, seconds, rate, loss, _validate(network, batches)))
            _learning(network, recipe)
            if team.rank() == 0:
                run.save(network, stepper.optimiser)
            losses, saved_step, saved_seconds = torch.zeros_like(losses), step, seconds
        report(min(1, recipe.progress(step, seconds)), run.log[-1] if run.log else None)
    return progress >= 1
