"""A labelled scatter plot of PSNR against a cost, as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 900, 480
LEFT, RIGHT, TOP, BOTTOM = 56, WIDTH - 12, 12, HEIGHT - 44
LETTER, LINE = 7, 12
"""About the width and height of a label's letter."""

Place = tuple[float, float, float]
"""A label's left end, the height of its middle, and its width."""


@dataclass(frozen=True)
class Point:
    label: str
    cost: float
    psnr: float
    measured: bool


def scatter(points: Sequence[Point], cost: str, baseline: tuple[str, float] | None = None) -> str:
    """`cost` names the logarithmic axis. A `baseline`, a label and a PSNR, is drawn as a line."""
    least, most = min(p.cost for p in points) / 2, max(p.cost for p in points) * 3
    levels = [p.psnr for p in points] + ([baseline[1]] if baseline else [])
    margin = max(0.05, (max(levels) - min(levels)) / 12)
    low, high = min(levels) - margin, max(levels) + margin

    def x(value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * math.log(value / least, most / least), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low), 1)

    parts = [
        _text((LEFT + RIGHT) / 2, HEIGHT - 6, cost, "middle"),
        f'<g transform="rotate(-90)">{_text(-(TOP + BOTTOM) / 2, 12, "PSNR, dB", "middle")}</g>',
    ]
    for tick in _round_numbers(least, most):
        parts.append(f'<path class="grid" d="M{x(tick)} {TOP}V{BOTTOM}"/>')
        parts.append(_text(x(tick), BOTTOM + 16, f"{tick:g}", "middle"))
    step = _round_numbers((high - low) / 8, high - low)[0]
    for tick in (n * step for n in range(math.ceil(low / step), int(high / step) + 1)):
        parts.append(f'<path class="grid" d="M{LEFT} {y(tick)}H{RIGHT}"/>')
        parts.append(_text(LEFT - 6, y(tick) + 4, f"{tick:g}", "end"))
    if baseline:
        parts.append(f'<path class="baseline" d="M{LEFT} {y(baseline[1])}H{RIGHT}"/>')
        parts.append(_text(LEFT + 6, y(baseline[1]) - 5, baseline[0], "start"))

    taken = [(x(p.cost) - 4, y(p.psnr), 8.0) for p in points]
    for point in points:
        across, down = x(point.cost), y(point.psnr)
        place, covered = _best_place(across, down, LETTER * len(point.label), taken)
        label = ""
        if point.measured or not covered:  # in a crowd, the tooltip must do
            label = _text(place[0], place[1] + 4, point.label, "start")
            taken.append(place)
        parts.append(
            f'<g class="{"measured" if point.measured else "published"}">'
            f"<title>{escape(point.label)}: {point.psnr:.2f} dB</title>"
            f'<circle cx="{across}" cy="{down}" r="4"/>'
            f"{label}</g>"
        )
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="PSNR against {escape(cost)}">'
        f"{''.join(parts)}</svg>"
    )


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _round_numbers(low: float, high: float) -> list[float]:
    """Those of 1, 2, 5, 10, 20, ... that lie in the range."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [v for p in powers for digit in (1, 2, 5) if low <= (v := digit * 10.0**p) <= high]


def _best_place(x: float, y: float, width: float, taken: Sequence[Place]) -> tuple[Place, int]:
    """Where beside a point its label covers the fewest other things, and how many."""

    def covered(place: Place) -> int:
        return (place[0] + width > WIDTH) + sum(
            abs(place[1] - middle) < LINE - 1 and -width < place[0] - left < its_width
            for left, middle, its_width in taken
        )

    sides = x + 7, x - 7 - width
    best = min(((left, y + dy, width) for dy in (0, -6, 6, -12, 12) for left in sides), key=covered)
    return best, covered(best)
