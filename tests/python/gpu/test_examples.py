"""Each example checks its own results against the CPU's."""

import importlib
import sys
from pathlib import Path
from typing import Any

import pytest


@pytest.mark.parametrize("name, needs", [("torch_backward", "torch"), ("dask_fir", "distributed")])
def test_an_example_matches_the_cpu(name: str, needs: str, request: Any, monkeypatch: Any) -> None:
    request.getfixturevalue(needs)
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples")
    monkeypatch.setattr(sys, "argv", [name])
    assert importlib.import_module(name).main() == 0
