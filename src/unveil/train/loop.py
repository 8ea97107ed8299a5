"""The one training loop."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event

import torch
from torch import Tensor

from unveil.errors import UnveilError
from unveil.nn import Network
from unveil.train.run import Entry, Run
from unveil.train.sampler import Example, Sampler
from unveil.train.step import Stepper, has_bfloat16

SAVE_SECONDS = 30
HELD_OUT = 16
VALIDATION_BATCHES = 4
PIXELS_PER_DRAW = 1 << 25
"""A GPU degrades many batches at once, to spread the cost of launching the kernels."""


def hold_out(examples: Sequence[Example], side: int) -> tuple[list[Example], list[Example]]:
    """Split into photos to learn from and a few, spread through the folder, to validate on."""
    usable = [example for example in examples if min(example.target.shape[:2]) >= side]
    if len(usable) < 2:
        raise UnveilError(
            f"training needs two photos or more of at least {side}×{side} pixels, and found"
            f" {len(usable)}; add photos, or lower --patch"
        )
    every = max(10, len(usable) // HELD_OUT)
    return [e for index, e in enumerate(usable) if index % every], usable[::every]


@torch.no_grad()
def _validate(network: Network, batches: list[tuple[Tensor, Tensor]]) -> float:
    """The mean PSNR on RGB, capped at 50 dB so that an untouched patch cannot swamp it."""
    network.eval()
    device = batches[0][0].device
    with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
        errors = [(network(x) - target).square().mean((1, 2, 3)) for x, target in batches]
    network.train()
    return float(-10 * torch.cat(errors).clamp(min=1e-5).log10().mean())


def fit(
    network: Network,
    examples: Sequence[Example],
    run: Run,
    device: torch.device,
    report: Callable[[float, Entry | None], None],
    stop: Event,
) -> bool:
    """Train until the budget is spent (True) or `stop` is set (False), going on from any save.

    `report` gets the share done and the newest row of the log.
    """
    recipe, stepper = run.recipe, Stepper(network, run.recipe, device)
    run.resume(network, stepper.optimiser)
    learn, held = hold_out(examples, 1 if network.overview else recipe.patch * network.scale)
    sampler = Sampler(learn, recipe, network, device)
    judge = Sampler(held, replace(recipe, patterns=0, recolour=0), network, device)
    batches = [judge.batch(f"held out {n}", recipe.batch) for n in range(VALIDATION_BATCHES)]
    per_draw = max(1, PIXELS_PER_DRAW // (recipe.batch * sampler.side**2)) if stepper.cuda else 1

    step, seconds = (run.log[-1].step, run.log[-1].seconds) if run.log else (0, 0.0)
    began, saved_step, saved_seconds = time.monotonic() - seconds, step, seconds
    losses, drawn = torch.zeros((), device=device), None
    while (progress := recipe.progress(step, seconds)) < 1 and not stop.is_set():
        draw, index = divmod(step, per_draw)
        if drawn is None or index == 0:
            pairs = sampler.batch(f"{recipe.seed} {draw}", per_draw * recipe.batch)
            drawn = [half.split(recipe.batch) for half in pairs]
        rate = recipe.rate_at(step, progress)
        losses += stepper(step, rate, drawn[0][index], drawn[1][index])
        step, seconds = step + 1, time.monotonic() - began
        ending = recipe.progress(step, seconds) >= 1 or stop.is_set()
        if ending or seconds - saved_seconds >= SAVE_SECONDS:
            if not losses.isfinite():
                raise UnveilError("training diverged; lower the recipe's rate and start again")
            loss = float(losses) / (step - saved_step)
            run.log.append(Entry(step, seconds, rate, loss, _validate(network, batches)))
            run.save(network, stepper.optimiser)
            losses, saved_step, saved_seconds = torch.zeros_like(losses), step, seconds
        report(min(1, recipe.progress(step, seconds)), run.log[-1] if run.log else None)
    return progress >= 1
