"""The page's charts, as SVG. The same figures and release of matplotlib give the same bytes."""

import io
import math
import re
from collections.abc import Callable, Iterable
from html import escape

import matplotlib.style
from figures import BY_HAND, Rows, cupy_steps, least
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, SKY, ORANGE, GREEN, PINK = "#0072b2", "#56b4e9", "#d55e00", "#009e73", "#cc79a7"
GREY, INK, GRID = "#666666", "#1f2328", "#d8dee4"
WIDTH_INCHES = 8

STYLE = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "constjit",  # or ids are random
    "savefig.facecolor": "white",  # for dark pages
    "font.sans-serif": ["DejaVu Sans"],  # comes with matplotlib, so every machine lays out alike
    "font.size": 9,
    "text.color": INK,
    "axes.grid": True,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.spines.bottom": False,
    "grid.color": GRID,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "xtick.bottom": False,
    "ytick.left": False,
}

Draw = Callable[[Axes, dict[str, Rows]], None]


def as_svg(title: str, height_inches: float, draw: Draw, tables: dict[str, Rows]) -> str:
    output = io.StringIO()
    # "default" sets aside the user's matplotlibrc.
    with matplotlib.style.context(["default", STYLE]):
        figure = Figure(figsize=(WIDTH_INCHES, height_inches))
        figure.suptitle(title, x=0.02, y=1 - 0.15 / height_inches, ha="left", weight="bold")
        draw(figure.add_subplot(), tables)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(output, format="svg", metadata=no_metadata)
    # The doctype has a URL, and so has the metadata that comes with matplotlib's own <title>.
    svg = output.getvalue()
    root, body = svg[svg.index("<svg") :].split(">", 1)
    return re.sub(r" *\n\s*", "\n", f"{root}>\n<title>{escape(title)}</title>{body}")


def column(rows: Rows, name: str) -> list[float]:
    """A missing figure is NaN, which is not drawn."""
    return [math.nan if row[name] is None else row[name] for row in rows.values()]


def finish_lines(axes: Axes, unit: str, ticks: list[int], labels: Iterable[str]) -> None:
    axes.set_position((0.07, 0.14, 0.67, 0.73))
    axes.set_xticks(ticks, labels)
    axes.set_xlabel(unit)
    axes.set_ylim(0, axes.dataLim.ymax * 1.15)
    axes.locator_params("y", steps=[1, 2, 5, 10])
    axes.minorticks_off()
    axes.xaxis.grid(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), labelspacing=0.8)


def draw_steps(axes: Axes, tables: dict[str, Rows]) -> None:
    rows, cupy = tables["steps"], cupy_steps(tables)
    sizes = [int(size) for size in rows]
    axes.plot(sizes, column(rows, "3 copies"), "o-", color=PINK, label="By hand, 3 copies")
    axes.plot(sizes, column(rows, "Packed"), "o-", color=ORANGE, label="By hand, packed")
    axes.plot(sizes, column(rows, "Kept packed"), "--", color=ORANGE, label="By hand, kept packed")
    if cupy:
        best = [cupy.get(size, math.nan) for size in rows]
        axes.plot(sizes, best, "o-", color=GREEN, label="CuPy's best")
    axes.plot(sizes, column(rows, "Exact"), "o-", color=BLUE, label="constjit, exact")
    axes.plot(sizes, column(rows, "Bare"), "--", color=GREY, label="Bare, no new values")
    axes.set_xscale("log")
    labels = (f"{size // 1024}" if size >= 1024 else f"{size} B" for size in sizes)
    finish_lines(axes, "KiB", sizes, labels)


def draw_throughput(axes: Axes, tables: dict[str, Rows]) -> None:
    rows = tables["throughput"]
    threads = [int(count) for count in rows]
    axes.plot(threads, column(rows, "Adaptive"), "o-", color=SKY, label="constjit, adaptive")
    axes.plot(threads, column(rows, "Exact"), "o-", color=BLUE, label="constjit, exact")
    axes.plot(threads, column(rows, "Bare"), "--", color=ORANGE, label="Bare, no new values")
    finish_lines(axes, "Threads", threads, rows)


def draw_suite(axes: Axes, tables: dict[str, Rows]) -> None:
    rows = tables["suite"]
    best = [least(row, BY_HAND) for row in rows.values()]
    places = range(len(rows))

    def dots(name: str, colour: str, label: str) -> None:
        """Hand-written versions are rings, so that a dot at the same place shows inside."""
        ratios = [time / fastest for time, fastest in zip(column(rows, name), best)]
        size, fill = (8.5, "none") if name in BY_HAND else (4.5, colour)
        axes.plot(ratios, places, "o", color=colour, ms=size, mfc=fill, label=label)

    dots("Fixed", ORANGE, "By hand, fixed array")
    dots("Pointer", GREY, "By hand, pointer")
    dots("Any", SKY, "constjit, any length")
    dots("Auto", BLUE, "constjit, exact on auto")
    ticks = [2**power for power in range(int(math.log2(axes.dataLim.xmax)) + 1)]
    axes.set_position((0.25, 0.06, 0.72, 0.78))
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(places, [f"{case} B" for case in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.minorticks_off()
    axes.tick_params(labeltop=True)
    axes.axvline(1, color=INK, linewidth=0.8, zorder=1.9)  # over the grid, under the dots
    axes.figure.legend(loc="center", bbox_to_anchor=(0.5, 0.91), ncols=4, handletextpad=0.2)


def charts(tables: dict[str, Rows]) -> dict[str, str]:
    """Each chart, by the name of its file."""
    steps = "Microseconds for new values and a launch (lower is better)"
    throughput = "Thousands of launches a second (higher is better)"
    suite = "Kernel time relative to the best version by hand (left is better)"
    suite_inches = 1.3 + 0.175 * len(tables["suite"])
    return {
        "benchmarks-steps.svg": as_svg(steps, 3.8, draw_steps, tables),
        "benchmarks-throughput.svg": as_svg(throughput, 3.8, draw_throughput, tables),
        "benchmarks-suite.svg": as_svg(suite, suite_inches, draw_suite, tables),
    }
