"""What the page's charts show."""

import math

from figures import BY_HAND, Rows, cupy_steps, least
from svg import Series, line_chart, ratio_chart

BLUE, SKY, ORANGE, GREEN, PINK, GREY = "#0072b2", "#56b4e9", "#d55e00", "#009e73", "#cc79a7", "#666"


def column(rows: Rows, name: str) -> list[float | None]:
    return [row[name] for row in rows.values()]


def steps_chart(tables: dict[str, Rows]) -> str:
    rows, cupy = tables["steps"], cupy_steps(tables)
    lines = [
        Series("By hand, 3 copies", PINK, column(rows, "3 copies")),
        Series("By hand, packed", ORANGE, column(rows, "Packed")),
        Series("By hand, kept packed", ORANGE, column(rows, "Kept packed"), dashed=True),
        *([Series("CuPy's best", GREEN, [cupy.get(size) for size in rows])] if cupy else []),
        Series("constjit, exact", BLUE, column(rows, "Exact")),
        Series("Bare, no new values", GREY, column(rows, "Bare"), dashed=True),
    ]
    sizes = map(int, rows)
    ticks = {f"{size // 1024}" if size >= 1024 else f"{size} B": math.log(size) for size in sizes}
    return line_chart(
        "Microseconds for new values and a launch (lower is better)", "KiB", ticks, lines
    )


def throughput_chart(tables: dict[str, Rows]) -> str:
    rows = tables["throughput"]
    lines = [
        Series("constjit, adaptive", SKY, column(rows, "Adaptive")),
        Series("constjit, exact", BLUE, column(rows, "Exact")),
        Series("Bare, no new values", ORANGE, column(rows, "Bare"), dashed=True),
    ]
    ticks = {threads: float(threads) for threads in rows}
    return line_chart("Thousands of launches a second (higher is better)", "Threads", ticks, lines)


def suite_chart(tables: dict[str, Rows]) -> str:
    rows = tables["suite"]

    def ratios(name: str) -> list[float | None]:
        return [row[name] and row[name] / least(row, BY_HAND) for row in rows.values()]

    dots = [
        Series("By hand, fixed array", ORANGE, ratios("Fixed"), dashed=True),
        Series("By hand, pointer", GREY, ratios("Pointer"), dashed=True),
        Series("constjit, any length", SKY, ratios("Any")),
        Series("constjit, exact on auto", BLUE, ratios("Auto")),
    ]
    title = "Kernel time over that of the best version by hand (left is better)"
    return ratio_chart(title, [f"{case} B" for case in rows], dots)
