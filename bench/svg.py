"""Line and dot charts as SVG. Each has its own background, so it reads on light and dark pages."""

import math
from collections.abc import Callable
from html import escape
from typing import NamedTuple

WIDTH, INK, GRID = 760, "#1f2328", "#d8dee4"


class Series(NamedTuple):
    name: str
    colour: str
    values: list[float | None]
    dashed: bool = False  # or, for dots, hollow


def scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - low) / (high - low)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def line(points: list[tuple[float, float]], colour: str, width: float, dashed: bool = False) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dashes = ' stroke-dasharray="6 4"' if dashed else ""
    paint = f'fill="none" stroke="{colour}" stroke-width="{width}"{dashes}'
    return f'<polyline points="{path}" {paint}/>'


def dot(x: float, y: float, series: Series) -> str:
    radius, fill = (5.5, "none") if series.dashed else (3, series.colour)
    paint = f'fill="{fill}" stroke="{series.colour}" stroke-width="1.5"'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" {paint}/>'


def frame(title: str, height: int, shapes: list[str]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>',
            text(16, 22, title, style=' font-size="14" font-weight="bold"'),
            *shapes,
            "</svg>\n",
        ]
    )


def line_chart(title: str, axis: str, ticks: dict[str, float], lines: list[Series]) -> str:
    """`ticks` has each point's label and place along the x axis. The y axis starts at zero."""
    left, right, top, bottom = 56, 540, 52, 310
    highest = max(value for series in lines for value in series.values if value is not None)
    unit = 10 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 8 >= highest)
    steps = math.ceil(highest / step)
    x = scale(min(ticks.values()), max(ticks.values()), left + 16, right - 16)
    y = scale(0, steps * step, bottom, top)
    shapes = [text((left + right) / 2, bottom + 36, axis, "middle")]
    shapes += [text(x(place), bottom + 16, label, "middle") for label, place in ticks.items()]
    for level in (i * step for i in range(steps + 1)):
        shapes.append(line([(left, y(level)), (right, y(level))], GRID, 1))
        shapes.append(text(left - 8, y(level), f"{level:,g}", "end"))
    for i, series in enumerate(lines):
        points = [(x(at), y(v)) for at, v in zip(ticks.values(), series.values) if v is not None]
        key = [(right + 16.0, top + 22.0 * i), (right + 42.0, top + 22.0 * i)]
        shapes += [line(path, series.colour, 2, series.dashed) for path in (points, key)]
        shapes += [dot(*point, series) for point in points if not series.dashed]
        shapes.append(text(right + 50, top + 22 * i, series.name))
    return frame(title, bottom + 54, shapes)


def ratio_chart(title: str, rows: list[str], dots: list[Series]) -> str:
    """A row of dots for each case, on a logarithmic axis."""
    left, right, top, pitch = 190, WIDTH - 24, 96, 16
    bottom = top + pitch * len(rows)
    ratios = [value for series in dots for value in series.values if value is not None]
    low, high = min(ratios) / 1.15, max(ratios) * 1.15
    x = scale(math.log(low), math.log(high), left, right)
    shapes = []
    for tick in (2**power for power in range(math.floor(math.log2(high)) + 1)):
        at = x(math.log(tick))
        shapes.append(line([(at, top - 8), (at, bottom - 8)], INK if tick == 1 else GRID, 1))
        shapes += [text(at, y, f"{tick}x", "middle") for y in (top - 18, bottom + 4)]
    for i, row in enumerate(rows):
        shapes.append(text(left - 10, top + pitch * i, row, "end"))
        shapes.append(line([(left, top + pitch * i), (right, top + pitch * i)], GRID, 0.5))
    for i, series in enumerate(dots):
        key = 24 + i * (WIDTH - 24) / len(dots)
        shapes += [dot(key, 50, series), text(key + 11, 50, series.name)]
        for place, value in enumerate(series.values):
            if value is not None:
                shapes.append(dot(x(math.log(value)), top + pitch * place, series))
    return frame(title, bottom + 24, shapes)
