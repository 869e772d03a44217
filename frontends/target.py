"""The contract between a frontend and the rest. A frontend adds no model rows or checker rules."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.ir.program.allocation import Slot

Syntax = TypeVar("Syntax")


@dataclass(frozen=True)
class TargetOption:
    """A command-line option of one target. Its value arrives in `Options.settings[name]`."""

    name: str  # "svl" is `--svl`; "keep_order" is `--keep-order`
    kind: Literal["flag", "int", "text", "list"]
    help: str
    short: str | None = None


@dataclass(frozen=True)
class Diagnostic:
    location: Location
    message: str

    def __str__(self) -> str:
        return f"{self.location}: warning: {self.message}"


@dataclass(frozen=True)
class Refusal:
    """One function that cannot be modelled. The rest of its file is still solved."""

    name: str
    error: InputError


@dataclass(frozen=True)
class Source(Generic[Syntax]):
    problems: tuple[Problem, ...]  # with distinct names; not yet prepared
    syntax: Syntax  # private to the frontend
    refusals: tuple[Refusal, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    assumptions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Solved:
    problem: Any  # prepared
    answer: Any  # checked


@dataclass(frozen=True)
class Incumbent:
    """What another allocator did: an answer to check and price, or a counted cost, or neither."""

    name: str
    answer: Any = None
    cost: int | None = None
    spills: int | None = None
    seconds: float | None = None
    detail: str = ""  # how it was obtained, or why it failed


@dataclass(frozen=True)
class Change:
    """A changed problem that may fit. It is reported only if solving it confirms that."""

    action: str
    subjects: tuple[str, ...]
    message: str
    problem: Problem  # not yet prepared
    spilling: bool = False  # it may spill to fit, even under `explain` or `--no-spill`
    sufficient: bool = False  # if it fits, the changes after it are needless


@dataclass(frozen=True)
class MemoryRow:
    owner: str = ""  # such as "QPU 3"; empty if the row is free
    slot: Slot | None = None  # the owner's copy of this spill slot; None if it is no spill row


class Target(ABC, Generic[Syntax]):
    @abstractmethod
    def read(self, path: Path, options: Options) -> Source[Syntax]:
        """Raises `InputError`. May skip the problems that `options.function` excludes."""

    def write(self, source: Source[Syntax], solved: Sequence[Solved], options: Options) -> str:
        """The input, allocated, in its own language."""
        raise InputError(Location("-o"), "this target has no written form; use --json")

    def figures(
        self, source: Source[Syntax], solved: Solved, options: Options
    ) -> Mapping[str, int]:
        """Counts that only the written form can give, for the result."""
        return {}

    def baselines(
        self, source: Source[Syntax], problems: Sequence[Problem], options: Options
    ) -> Mapping[str, Sequence[Incumbent]]:
        """The real incumbents for these prepared problems, by the problem's name."""
        return {}

    def repairs(
        self, source: Source[Syntax], problem: Problem, options: Options
    ) -> Iterable[Change]:
        """Changes in this target's own terms, smallest first within each action."""
        return ()

    def memory_maps(
        self, source: Source[Syntax], solved: Solved, options: Options
    ) -> Mapping[str, Sequence[MemoryRow]]:
        """Every row of each memory that several processors share, by its name, for `report`."""
        return {}
