"""Finds the `Kind` of a problem, importing only that one."""

from importlib import import_module
from typing import Any

from minspill.ir.problem import Problem
from minspill.solver.kind import Kind


def kind_of(problem: Problem) -> Kind[Any, Any]:
    """A problem class in `minspill.ir.NAME` is served by `minspill.solver.NAME.kind`."""
    name = type(problem).__module__.split(".")[2]
    kind: Kind[Any, Any] = import_module(f"minspill.solver.{name}.kind").KIND
    return kind
