"""MIPS atoms written as C macros, as in Ed94/pikuma_ps1. docs/atoms.md is the guide."""

from importlib import import_module


def __getattr__(name: str) -> object:
    """`TARGET` loads on first use, so that a run with nothing to do stays quick."""
    if name != "TARGET":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.target").AtomsTarget()
