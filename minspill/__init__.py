"""minspill, an optimal register allocator. docs/api.md is the guide.

Names load on first use, so that importing one part does not pay for the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "api": ("check", "compare", "explain", "export", "report", "solve", "sweep"),
    "batch.runner": ("Control",),
    "ir.errors": ("InputError", "InternalError"),
    "ir.options": ("Options", "Weights"),
    "ir.program.builder": ("FunctionBuilder", "MachineBuilder"),
    "result_json": ("to_json",),
    "solver.budget": ("OutOfTime",),
    "results": ("Baseline", "Failure", "Report", "Result", "Verification"),
}

if TYPE_CHECKING:
    from minspill.api import check, compare, explain, export, report, solve, sweep
    from minspill.batch.runner import Control
    from minspill.ir.errors import InputError, InternalError
    from minspill.ir.options import Options, Weights
    from minspill.ir.program.builder import FunctionBuilder, MachineBuilder
    from minspill.result_json import to_json
    from minspill.results import Baseline, Failure, Report, Result, Verification
    from minspill.solver.budget import OutOfTime
else:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"minspill.{home}"), name)
        raise AttributeError(f"module 'minspill' has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__all__]


__all__ = [
    "Baseline",
    "Control",
    "Failure",
    "FunctionBuilder",
    "InputError",
    "InternalError",
    "MachineBuilder",
    "Options",
    "OutOfTime",
    "Report",
    "Result",
    "Verification",
    "Weights",
    "check",
    "compare",
    "explain",
    "export",
    "report",
    "solve",
    "sweep",
    "to_json",
]
