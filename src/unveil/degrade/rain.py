"""Rain streaks."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from unveil.degrade.dice import Dice
from unveil.degrade.filters import blur, coordinates, luma, noise, quantise, rotate
from unveil.degrade.jpeg import jpeg

LAYERS = 5


def _streaks(
    size: torch.Size, angle: Tensor, length: Tensor, width: Tensor, cover: Tensor, dice: Dice
) -> Tensor:
    """N×1×H×W: random drops, each smeared into a line of peak up to 1, over a share `cover`."""
    down, across = (torch.fft.fftfreq(side, 1 / side, device=dice.device) for side in size)
    along, aside = rotate(down[:, None], across, angle)
    # A drop that is in focus, and several pixels wide, has a flat top and a hard edge.
    taper, edge = dice.spread(1.5, 8), 2 + dice.uniform() * (width - 2).clamp(0, 3)
    line = torch.exp(-((2 * along / length).abs() ** taper) - (2 * aside / width).abs() ** edge)
    # A falling drop wobbles, so its streak glints.
    glint = torch.sin(along * dice.spread(0.1, 1.2) + dice.uniform(0, 6.3))
    line = line * (1 - dice.uniform() ** 2 * 0.35 * (1 + glint))
    lots, odds = dice.uniform(shape=(1, *size)), cover / (length * width.clamp(min=1))
    drops = lots <= odds.maximum(lots.amin((2, 3), True))  # a small patch still gets one
    drops = drops * dice.uniform(0.05, 1, (1, *size)) ** dice.uniform(0.2, 1.5)
    return torch.fft.irfft2(torch.fft.rfft2(drops) * torch.fft.rfft2(line), size).clamp(min=0)


def _ragged(rain: Tensor, amount: Tensor, dice: Dice) -> Tensor:
    """Bend and mottle the streaks, since a network would learn to see only perfect copies."""
    height, width = rain.shape[2:]

    def bumps(pixels: int) -> Tensor:
        return dice.clouds(max(height, width) // pixels + 2, height, width)

    down, across = coordinates(rain)
    sway = amount * 0.6
    grid = [2 * across - 1 + 2 * sway * bumps(9) / width, 2 * down - 1 + sway * bumps(9) / height]
    bent = F.grid_sample(rain, torch.cat(grid, 1).movedim(1, -1), "bicubic", "border", True)
    mottle = bumps(3) * dice.uniform(0, 0.3) + bumps(40) * dice.uniform(0, 0.6)
    return bent.clamp(min=0) * (amount * mottle).exp()


@dataclass(frozen=True)
class Rain:
    """I = J + R·(L − k·J), for dry scene J and up to five layers of streaks summed into R.

    k runs from 0 (added light) to 1 (drops of brightness L hide the scene). A share `heavy` of the
    pictures gets bright streaks in several directions. A share `faint` gets rain as cameras see
    it: faint and uneven, over a soft or veiled scene, sharpened, and saved as JPEG. A share
    `untouched` stays dry.
    """

    untouched: float = 0.0
    heavy: float = 0.2
    faint: float = 0.48

    def __call__(self, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
        kind = dice.uniform()
        heavy, faint = kind < self.heavy, kind > 1 - self.faint
        veil = dice.uniform(0, 0.5) * (faint & dice.chance(0.5))
        scene = torch.lerp(clean, dice.uniform(0.4, 0.85), veil)
        soft = faint & dice.chance(0.35)
        scene = quantise(torch.where(soft, blur(scene, dice.spread(0.4, 2), dice), scene))
        wet, quick = ~dice.chance(self.untouched), faint & dice.chance(0.45)
        rain = self._layers(clean.shape[2:], heavy, faint, quick, dice) * wet
        uneven = torch.where(faint, dice.chance(0.8), dice.chance(0.2))
        rain = _ragged(rain, dice.uniform(0.2, 1) * uneven, dice)
        screen = dice.uniform(-1, 2).clamp(0, 1) * ~(heavy & dice.chance(0.5))
        screen = torch.where(quick & dice.chance(0.7), 1, screen)
        # Real drops take their colour from the scene around them.
        cast = (scene - luma(scene)).mean((2, 3), keepdim=True) * dice.uniform(0, 2) * faint
        light = 1 - dice.uniform(0, 0.4) * screen * (faint & dice.chance(0.6))
        rainy = scene + (rain * (1 + cast)).clamp(0, 1) * (light - screen * scene)
        # The camera treats input and target alike, so that only the rain is learned away.
        grain = noise(scene, dice.uniform(0, 3 / 255) * (faint & dice.chance(0.3)), dice) - scene
        quality, subsample = dice.uniform(55, 97).round(), dice.chance(0.8)
        saved = torch.where(faint, dice.chance(0.65), dice.chance(0.12))
        shift = dice.host.randrange(16), dice.host.randrange(16)
        sharpening = dice.uniform(0.2, 1.2) * (faint & dice.chance(0.4))

        def camera(x: Tensor) -> Tensor:
            x = x + sharpening * (x - F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)) + grain
            return torch.where(saved, jpeg(x, quality, subsample, shift), quantise(x))

        return camera(rainy), camera(scene)

    @staticmethod
    def _layers(
        size: torch.Size, heavy: Tensor, faint: Tensor, quick: Tensor, dice: Dice
    ) -> Tensor:
        def by_kind(light: Tensor, if_heavy: Tensor, if_faint: Tensor) -> Tensor:
            return torch.where(heavy, if_heavy, torch.where(faint, if_faint, light))

        spread = dice.spread
        lean = torch.where(dice.chance(0.5), dice.normal() * 0.2, dice.uniform(-0.75, 0.75))
        scatter = by_kind(spread(0.005, 0.1), spread(0.1, 0.5), spread(0.005, 0.12))
        length = by_kind(spread(14, 60), spread(22, 100), spread(6, 70))
        width = by_kind(spread(0.9, 2.8), spread(1.1, 4.5), spread(0.8, 3.5))
        cover = by_kind(spread(0.012, 0.14), spread(0.06, 0.3), spread(0.02, 0.9))
        brightness = by_kind(spread(0.25, 1.1), spread(0.55, 1.3), spread(0.09, 0.65))
        brightness = torch.where(faint, brightness / (1 + cover), brightness)
        # A quick shutter leaves near drops short, thick and few.
        length = torch.where(quick, spread(6, 26), length)
        width = torch.where(quick, spread(1.5, 5.5), width)
        cover = torch.where(quick, spread(0.003, 0.07), cover)
        brightness = torch.where(quick, spread(0.3, 1.2), brightness)
        total = torch.zeros(dice.count, 1, *size, device=dice.device)
        for layer in range(LAYERS):
            present = torch.where(heavy, dice.chance(0.85), dice.chance(0.5)) | (layer == 0)
            angle = lean + scatter * dice.normal()
            near = torch.where(faint, spread(0.7, 1.5), 1)
            shape = length * near * spread(0.6, 1.5), width * near * spread(0.7, 1.5)
            streaks = _streaks(size, angle, *shape, cover * spread(0.5, 1.5), dice)
            total += streaks * brightness * spread(0.7, 1.2) * present
        # Dense, fine rain merges into an even veil, which is the dehazer's job to judge.
        base = total.flatten(2).kthvalue(total[0].numel() // 10 + 1).values[..., None, None]
        return (total - base * faint).clamp(min=0)
