"""A labelled scatter plot of PSNR against a cost, as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 720, 420
LEFT, RIGHT, TOP, BOTTOM = 56, WIDTH - 12, 12, HEIGHT - 44
LETTER, LINE = 6.5, 12
"""About the width and height of a label's letter."""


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
        taken.append(_free_place(across, down, LETTER * len(point.label), taken))
        parts.append(
            f'<g class="{"measured" if point.measured else "published"}">'
            f"<title>{escape(point.label)}: {point.psnr:.2f} dB</title>"
            f'<circle cx="{across}" cy="{down}" r="4"/>'
            f"{_text(taken[-1][0], taken[-1][1] + 4, point.label, 'start')}</g>"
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


def _free_place(
    x: float, y: float, width: float, taken: Sequence[tuple[float, float, float]]
) -> tuple[float, float, float]:
    """The left, middle and width of a label beside a point, where it covers the fewest others."""
    places = [
        (left, y + dy, width) for dy in (0, -7, 7, -13, 13) for left in (x + 7, x - 7 - width)
    ]
    return min(
        places,
        key=lambda place: (
            sum(
                abs(place[1] - middle) < LINE - 1 and -width < place[0] - left < its_width
                for left, middle, its_width in taken
            )
            + 9 * (place[0] + width > WIDTH)
        ),
    )
