"""The targets, with what must be known of each before its package is imported."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from minspill.frontends.target import Target, TargetOption


@dataclass(frozen=True)
class Entry:
    name: str
    suffixes: tuple[str, ...]
    options: tuple[TargetOption, ...] = ()
    signature: str | None = None  # a regular expression that claims a `.log` or `.txt` file

    def load(self) -> Target[Any]:
        target: Target[Any] = import_module(f"minspill.frontends.{self.name}").TARGET
        return target


TARGETS = (
    Entry("generic", (".spill",)),
    Entry("graph", (".col",)),
    Entry(
        "mir",
        (".mir",),
        (TargetOption("baseline", "text", "The same MIR after LLVM's greedy allocator."),),
    ),
)
