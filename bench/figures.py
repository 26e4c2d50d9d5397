"""Comparisons that are worked out from a run's tables."""

from collections.abc import Iterable
from typing import Any

BY_HAND = ("Fixed", "Pool", "Pointer", "Exact pointer")

Rows = dict[str, dict[str, Any]]


def least(row: dict[str, Any], columns: Iterable[str]) -> float:
    return float(min(row[column] for column in columns if row.get(column) is not None))


def cupy_steps(tables: dict[str, Rows]) -> dict[str, float]:
    """CuPy's best way to launch with new values, at each size."""
    rows = tables.get("cupy_steps", {})
    return {size: least(row, row.keys() - {"Bare"}) for size, row in rows.items()}


def losses(tables: dict[str, Rows]) -> list[list[str]]:
    """The worst case of each comparison that has no target, if constjit is slower there."""
    steps, suite, cold = tables["steps"], tables["suite"], tables["cold"]["FIR"]
    cupy_calls = [row["Median call"] for row in tables.get("cupy_lengths", {}).values()]
    comparisons = {
        ("New values, {} bytes", "Arrays kept packed, and one copy"): {
            size: row["Exact"] / row["Kept packed"] for size, row in steps.items()
        },
        ("New values, {} bytes", "CuPy's best method"): {
            size: steps[size]["Exact"] / time for size, time in cupy_steps(tables).items()
        },
        ("New lengths, median call", "CuPy's best method"): {
            str(i): tables["lengths"]["Adaptive"]["Median call"] / time
            for i, time in enumerate(cupy_calls)
        },
        ("Throughput, threads: {}", "Bare launches"): {
            threads: row["Bare"] / row["Exact"] for threads, row in tables["throughput"].items()
        },
        ("A new program, exact sizing", "One compile and load"): {
            "": cold["New program"] / cold["By hand"]
        },
        ("Kernel time on auto: {} bytes", "The best version by hand"): {
            case: row["Auto"] / least(row, BY_HAND) for case, row in suite.items()
        },
        ("Kernel time at any length: {} bytes", "The best version by hand"): {
            case: row["Any"] / least(row, BY_HAND) for case, row in suite.items()
        },
    }
    found = []
    for (what, rival), ratios in comparisons.items():
        ratio, case = max(((ratio, case) for case, ratio in ratios.items()), default=(0, ""))
        if round(ratio, 2) > 1:
            found.append([what.format(case), rival, f"{ratio:.2f}x"])
    return found
