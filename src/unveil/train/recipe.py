"""Recipes: everything that decides a training run, apart from its photos."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_origin

from unveil.errors import UsageError

FORMAT = 1
BUILT_IN = Path(__file__).with_name("recipes")
CHOICES = {
    "task": ("upscale", "dehaze", "derain"),
    "optimiser": ("soap", "adam"),
    "schedule": ("linear", "halving"),
    "loss": ("rms", "l1"),
}
SHARES = ("patterns", "recolour", "decay")


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each key."""

    task: str = ""
    network: dict[str, Any] = field(default_factory=dict)
    degradation: dict[str, Any] = field(default_factory=dict)
    start: str = ""
    steps: int = 0
    minutes: float = 0
    batch: int = 16
    patch: int = 32
    megapixels: float = 600
    shrinks: list[float] = field(default_factory=lambda: [1.0])
    patterns: float = 0
    recolour: float = 0
    prefer_detail: bool = False
    optimiser: str = "soap"
    rate: float = 3e-3
    weight_decay: float = 0
    warmup: int = 50
    schedule: str = "linear"
    decay: float = 0.7
    loss: str = "rms"
    fixed_norm: bool = False
    swap_gates: bool = False
    compile: bool = False
    seed: int = 0
    format: int = FORMAT

    def __post_init__(self) -> None:
        for key in fields(self):
            value, kind = getattr(self, key.name), get_origin(key.type) or key.type
            number = kind in (int, float)
            if type(value) not in (kind, int if number else kind) or (number and not value >= 0):
                raise UsageError(f"the recipe's {key.name} cannot be {value!r}; correct it")
        if self.format > FORMAT:
            raise UsageError("this recipe is from a later version of unveil; upgrade unveil")
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in allowed:
                raise UsageError(f"the recipe's {name} must be one of {', '.join(allowed)}")
        for name in SHARES:
            if getattr(self, name) > 1:
                raise UsageError(f"the recipe's {name} is a share; give it from 0 to 1")
        if not self.shrinks or not all(
            type(s) in (int, float) and 0 < s <= 1 for s in self.shrinks
        ):
            raise UsageError("the recipe's shrinks must be a list of numbers above 0, up to 1")
        if not (self.steps or self.minutes):
            raise UsageError("the run has no length; give --steps or --minutes above 0")
        if self.batch < 1 or self.patch < 8:
            raise UsageError("the batch must be 1 or more, and the patch 8 or more")

    def progress(self, step: int, seconds: float) -> float:
        """The share of the budget that is spent. With two budgets, the first to run out counts."""
        by_steps = step / self.steps if self.steps else 0
        return max(by_steps, seconds / 60 / self.minutes if self.minutes else 0)

    def rate_at(self, step: int, progress: float) -> float:
        warm = min(1, (step + 1) / (self.warmup + 1))
        if self.schedule == "halving":
            return self.rate * warm / 2 ** int(5 * progress)
        return self.rate * warm * min(1, (1 - progress) / (self.decay + 1e-9))


def built_in() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    if changes.keys() & {"steps", "minutes"}:
        merged.update(steps=0, minutes=0)
    for key, value in changes.items():
        old = merged.get(key)
        tables = isinstance(old, dict) and isinstance(value, dict)
        same = tables and value.get("name") in (None, base[key].get("name"))
        merged[key] = old | value if same else value
    return merged


def _read(name: str) -> dict[str, Any]:
    path = BUILT_IN / f"{name}.toml" if name in built_in() else Path(name)
    if not path.is_file():
        raise UsageError(f"there is no recipe {name}; give a TOML file or {', '.join(built_in())}")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{name} is not valid TOML ({error}); correct it") from error
    if "base" not in table:
        return table
    if (base := table.pop("base")) not in built_in():
        raise UsageError(f"the base in {name} must be one of {', '.join(built_in())}")
    return _merge(_read(base), table)


def load_recipe(name: str, **changes: Any) -> Recipe:
    """Read a built-in recipe or a TOML file, and apply `changes` to it."""
    table = _merge(_read(name), changes)
    if unknown := table.keys() - {key.name for key in fields(Recipe)}:
        raise UsageError(f"{name} has the unknown key {min(unknown)!r}; see docs/training.md")
    return Recipe(**table)
