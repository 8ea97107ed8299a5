"""Haze and fog."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unveil.degrade.depth import depth_map
from unveil.degrade.dice import Dice
from unveil.degrade.filters import luma, noise, quantise


@dataclass(frozen=True)
class Haze:
    """I = J·t + A·(1 − t), with t = exp(−β·depth), for clear scene J and airlight A.

    A share `fog` of the pictures gets haze that may be thick, dim and tinted, and that hides the
    sky. The rest get a bright veil, and a share `untouched` get nothing. The target keeps the
    transmission t / max(t, `floor`), so that the far distance stays as hazy as the eye expects.
    For a veil the floor is half that. In a share `overcast`, J's own sky is first made pale, since
    clear photos of dull days are rare, and in a share `air`, J keeps a trace of haze. In a
    share `framed`, parts of another picture stand right before the lens, where no haze reaches.
    """

    untouched: float = 0.0
    fog: float = 0.45
    floor: float = 0.35
    overcast: float = 0.0
    air: float = 0.0
    framed: float = 0.0

    def __call__(self, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
        fog = dice.chance(self.fog)
        depth, sky = depth_map(clean, dice)
        # Nothing could tell a hazy flat picture from a clear one, so those stay clear.
        flat = luma(clean).std((2, 3), correction=0, keepdim=True) < 0.01
        pale = (dice.uniform(0.7, 1.05) + 0.02 * dice.clouds(4, *clean.shape[2:])).clamp(max=1)
        clean = torch.lerp(clean, pale, sky * dice.uniform(0.5, 1) * dice.chance(self.overcast))
        # Real clear air is not a vacuum, though published photos are edited to look so.
        air = dice.uniform(0, 0.14) * dice.chance(self.air) * (0.25 + depth) * ~flat
        clean = torch.lerp(clean, dice.uniform(0.6, 0.95), air)
        hazed = ~dice.chance(self.untouched) & ~flat
        thickness = self._thickness(depth, sky, fog, dice) * hazed

        colourful = (clean.amax(1, True) > clean.amin(1, True)).any((2, 3), keepdim=True)
        tinted = torch.where(fog, dice.chance(0.75), dice.chance(0.15)) & colourful
        blue = torch.linspace(-1, 1, 3, device=clean.device).view(3, 1, 1)
        tint = blue * (0.02 + 0.06 * dice.normal()) + 0.012 * dice.normal((3, 1, 1))
        airlight = torch.where(dice.chance(0.8), dice.uniform(0.78, 1), dice.uniform(0.68, 0.85))
        # Fog is lit by the sky that it hides, so it is seldom darker than that sky.
        sky_level = (luma(clean) * sky).sum((2, 3), True) / (sky.sum((2, 3), True) + 1)
        airlight = torch.where(fog, torch.maximum(airlight, sky_level), airlight)
        glow = dice.uniform(0, 0.1) * dice.clouds(3, *clean.shape[2:]) * fog
        # Its colour drifts over the sky too, which a network must not take for the scene's.
        drift = torch.cat([dice.clouds(3, *clean.shape[2:]) for _ in range(3)], 1)
        tint = tint + (drift + blue * drift[:, :1]) * dice.uniform(0, 0.02)
        airlight = (airlight * (1 + tint * tinted + glow)).clamp(max=1)
        # Fine particles scatter blue the most.
        thickness = thickness * (1 + blue * dice.uniform(0, 0.25) * (tinted & dice.chance(0.3)))

        # Real haze mixes in linear light, and tone curves then undo some of the difference.
        gamma = torch.where(fog & dice.chance(0.6), dice.uniform(1, 2.2), 1)
        exposure = torch.where(fog & dice.chance(0.6), dice.uniform(0.55, 1), 1)

        def scatter(t: Tensor) -> Tensor:
            return torch.lerp(airlight**gamma, clean**gamma, t) ** (1 / gamma) * exposure

        t = torch.exp(-thickness / gamma.sqrt())
        grain = dice.uniform(0, 1.5 / 255) * dice.chance(0.3) * hazed
        hazy = noise(scatter(t), grain, dice)
        floor = torch.where(fog, self.floor, self.floor / 2)
        target = scatter(t / t.clamp(min=floor))
        if self.framed:
            # The shapes follow the other picture's darker parts, so their edges are a photo's.
            near = clean.roll(1, 0).flip(3)
            shade = luma(near).mean((2, 3), keepdim=True) - luma(near)
            shapes = dice.clouds(4, *clean.shape[2:]) + 4 * shade - dice.uniform(0.3, 1.2)
            cover = (8 * shapes).clamp(0, 1) * (dice.chance(self.framed) & colourful & ~flat)
            hazy, target = (torch.lerp(x, near * exposure, cover) for x in (hazy, target))
        return quantise(hazy), quantise(target)

    @staticmethod
    def _thickness(depth: Tensor, sky: Tensor, fog: Tensor, dice: Dice) -> Tensor:
        """β·depth. Seen from the air, or through a long lens, it is nearly even."""
        even = dice.chance(0.15)
        nearest = torch.where(even, dice.uniform(0.6, 1), dice.uniform(0.05, 0.55))
        nearest = torch.where(fog & ~even, nearest * dice.uniform(0.1, 1), nearest)
        farthest = torch.where(fog & ~even, dice.spread(0.8, 4.5), dice.spread(0.3, 2.2))
        depth = torch.lerp(depth, torch.where(fog, 2.0, 1.0), sky * (dice.chance(0.85) & ~even))
        patchy = 0.2 * dice.clouds(6, *depth.shape[2:]) * (fog & dice.chance(0.2))
        return farthest * (nearest + (1 - nearest) * depth) * patchy.exp()
