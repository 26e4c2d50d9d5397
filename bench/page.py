"""Refreshes docs/benchmarks.md, its charts and docs/benchmarks.json from a whole run's JSON.

usage: python3 bench/page.py BUILD/bench.json

It needs matplotlib.
"""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from charts import charts
from figures import Rows, losses

DOCS = Path(__file__).resolve().parent.parent / "docs"
COUNTS = ("Baked bytes", "Compiles", "Differing")
MARKED = re.compile(r"^(<!-- begin (\w+) -->\n).*?^(<!-- end -->)", re.MULTILINE | re.DOTALL)


def markdown(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |\n" for cells in (headings, *rows)]
    return lines[0] + "|---" * len(headings) + "|\n" + "".join(lines[1:])


def figure(column: str, value: float | None) -> str:
    if value is None:
        return "-"
    if column in COUNTS:
        return f"{value:,.0f}"
    return f"{value:,.{2 if value < 20 else 1 if value < 100 else 0}f}"


def figure_table(table: dict[str, Any]) -> str:
    rows: Rows = table["rows"]
    headings = [table["heading"], *next(iter(rows.values()))]
    cells = ([name, *map(figure, row, row.values())] for name, row in rows.items())
    return f"{table['title']}.\n\n{markdown(headings, cells)}"


def target_row(target: dict[str, Any]) -> list[str]:
    measured, verdict = target["measured"], target.get("verdict")
    shown = "-"
    if measured is not None:
        shown = f"{measured:,.{3 if measured < 10 and measured % 1 else 1 if measured % 1 else 0}f}"
    if verdict is None:
        return [target["what"], shown, "none", "-"]
    return [
        target["what"],
        shown,
        f"{target['bound']} {target['limit']:,g}",
        verdict if verdict == "met" else f"**{verdict}**",
    ]


def refreshed_files(source: str) -> dict[str, str]:
    run = json.loads(source)
    tables = {name: table["rows"] for name, table in run["tables"].items()}
    blocks = {name: figure_table(table) for name, table in run["tables"].items()}
    for name in ("cupy_steps", "cupy_lengths", "layer", "python"):
        blocks.setdefault(name, "This run skipped that part.\n")
    blocks["machine"] = markdown(["Run", ""], map(list, run["machine"].items()))
    blocks["targets"] = markdown(
        ["Case", "Measured", "Target", "Verdict"], map(target_row, run["targets"])
    )
    blocks["losses"] = markdown(["Case", "Against", "constjit's time"], losses(tables))
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    return {
        "benchmarks.json": source,
        "benchmarks.md": MARKED.sub(lambda m: f"{m[1]}\n{blocks[m[2]]}\n{m[3]}", page),
        **charts(tables),
    }


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        files = refreshed_files(Path(sys.argv[1]).read_text(encoding="utf-8"))
    except KeyError as missing:
        sys.exit(f"{sys.argv[1]} has no {missing}; the page needs a whole run of `make bench`")
    except (OSError, ValueError) as failure:
        sys.exit(f"cannot read {sys.argv[1]}: {failure}")
    for name, content in files.items():
        (DOCS / name).write_text(content, encoding="utf-8")


if __name__ == "__main__":
    main()
