"""A run's folder: the checkpoint that it resumes from, and its log."""

import csv
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any

import torch

from unveil.errors import UnveilError, UsageError
from unveil.files import whole_file
from unveil.train.recipe import Recipe

FORMAT = 1
CHECKPOINT, LOG = "checkpoint.pt", "log.csv"


@dataclass(frozen=True)
class Entry:
    """A row of the log. `loss` is the mean since the last row; `psnr` is on held-out patches."""

    step: int
    seconds: float
    rate: float
    loss: float
    psnr: float


class Run:
    """Saves and reloads all that a run needs to go on exactly where it was."""

    def __init__(self, folder: Path, recipe: Recipe, photos: list[str]) -> None:
        self.folder, self.recipe, self.photos = folder, recipe, photos
        self.log: list[Entry] = []

    def summary(self, device: torch.device) -> dict[str, Any]:
        """What a model's card says of this run. It names no file, since cards get shared."""
        last, recipe = self.log[-1], asdict(self.recipe)
        del recipe["start"]
        return {
            "pictures": len(self.photos),
            "steps": last.step,
            "minutes": round(last.seconds / 60, 1),
            "device": torch.cuda.get_device_name() if device.type == "cuda" else "CPU",
            "held-out PSNR": round(last.psnr, 2),
            "recipe": recipe,
        }

    def save(self, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        rows = [astuple(entry) for entry in self.log]
        saved = {"format": FORMAT, "recipe": asdict(self.recipe), "photos": self.photos}
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "log": rows}
        with whole_file(self.folder / CHECKPOINT) as path:
            torch.save(saved | state, path)
        with whole_file(self.folder / LOG) as path, path.open("w", newline="") as file:
            csv.writer(file).writerows([[column.name for column in fields(Entry)], *rows])

    def resume(self, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        """Load the checkpoint, if the run got as far as saving one."""
        path = self.folder / CHECKPOINT
        if not path.exists():
            return
        device = next(network.parameters()).device
        try:
            saved: dict[str, Any] = torch.load(path, device, weights_only=True)
        except Exception as error:  # torch raises many kinds for a damaged file
            raise UnveilError(f"{path} is damaged; start again with --overwrite") from error
        if saved["format"] > FORMAT:
            raise UnveilError(f"{path} is from a later version of unveil; upgrade unveil")
        before, now = asdict(Recipe(**saved["recipe"])), asdict(self.recipe)
        changed = [key for key in now if before[key] != now[key]]
        if saved["photos"] != self.photos:
            changed.append("photos")
        if changed:
            raise UsageError(
                f"{self.folder} was started with other settings ({', '.join(changed)});"
                " repeat its command, or begin a new run from it with --start"
            )
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        self.log = [Entry(*row) for row in saved["log"]]
