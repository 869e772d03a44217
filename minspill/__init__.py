"""minspill, an optimal register allocator.

The names of `minspill.api` load on first use, so that importing one part does not pay for the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minspill.api import *  # noqa: F403
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'minspill' has no attribute {name!r}")
        return getattr(import_module("minspill.api"), name)

    def __dir__():
        return [*globals(), *__all__]


__all__ = [  # noqa: F405
    "Baseline",
    "Control",
    "Failure",
    "InputError",
    "InternalError",
    "Options",
    "Report",
    "Result",
    "Verification",
    "Weights",
    "check",
    "compare",
    "explain",
    "export",
    "solve",
    "sweep",
    "to_json",
]
