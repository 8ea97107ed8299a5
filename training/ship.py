"""Make a training result one of the package's models. Run score.py on it afterwards.

Usage: python training/ship.py NAME RUN PHOTOS
"""

import argparse
from pathlib import Path

from unveil.models import catalogue, weights
from unveil.nn import Network
from unveil.train.job import calibration
from unveil.train.photos import read_examples
from unveil.train.recipe import Recipe
from unveil.train.sampler import Example

SUMMARIES = {
    "aidn": "clean pictures, under the AIDN paper's protocol",
    "photo": "photos as they come: clean, noisy, blurred or JPEG",
    "fast": "video and very large batches",
    "gcanet-dehaze": "haze and fog",
    "gcanet-derain": "streaks of rain",
}
CREDITS = {
    "licence": "Apache-2.0",
    "data": "openly licensed photos and generated patterns; training/photos.csv credits each photo",
    "data licences": "CC0, public domain, CC BY, CC BY-SA, Unsplash, Pexels, Kodak's free use",
}


def ship(name: str, network: Network, config: dict, runs: dict, examples: list[Example]) -> None:
    """Write the compact, calibrated file, with a card that lists `runs`."""
    recipe = Recipe(**list(runs.values())[-1]["recipe"])
    stem = f"{name}-x{network.scale}" if network.scale > 1 else name
    card = {"summary": SUMMARIES[name]} | CREDITS | {"training": runs}
    inputs = calibration(examples, recipe, network)
    path = catalogue.SHIPPED / f"{stem}.safetensors"
    weights.save(path, network, config, recipe.task, card, inputs, compact=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Put a training result into the package.")
    parser.add_argument("name", choices=SUMMARIES)
    parser.add_argument("run", type=Path, help="the run's folder")
    parser.add_argument("photos", type=Path, help="training photos, to calibrate int8 on")
    args = parser.parse_args()
    model = catalogue.load(args.run)
    network, runs = weights.network(model), model.card["training"]
    examples = read_examples(args.photos, Recipe(model.task, steps=1), network)
    ship(args.name, network, model.network, runs, examples)


if __name__ == "__main__":
    main()
