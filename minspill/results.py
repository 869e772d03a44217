"""What the verbs return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from minspill.exit_code import one_line
from minspill.frontends.target import Diagnostic
from minspill.ir.errors import InputError, InternalError
from minspill.ir.options import Options
from minspill.models.certificate import Certificate
from minspill.solver.kind import Conflict, Json, Note, Proof, Repair, Status


@dataclass(frozen=True)
class Baseline:
    """Another allocator's answer, under the same cost model."""

    name: str
    status: Literal["feasible", "failed"]
    cost: int | None = None
    spills: int | None = None
    gap: int | None = None  # its cost less minspill's
    seconds: float | None = None
    checked: bool = False  # otherwise its cost was only counted from its output
    detail: str = ""


class Encoding(NamedTuple):
    """What lets `check` recognise a problem and rebuild its answer."""

    problem_hash: str
    allocation: Json
    certificate_hash: str | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    """What was established about one function, kernel, graph or set of buffers."""

    input: str
    name: str
    target: str | None  # None for a problem built in code
    options: Options
    instructions: int = 0
    status: Status = "unknown"
    cost: int | None = None
    lower_bound: int | None = None
    proof: Proof = "none"
    spilled: tuple[str, ...] = ()
    assignment: Mapping[str, str | int] = field(default_factory=dict, repr=False)
    figures: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[Note, ...] = field(default=(), repr=False)
    seconds: float = 0.0
    assumptions: tuple[str, ...] = field(default=(), repr=False)
    warnings: tuple[str, ...] = ()
    certificate: Certificate | None = field(default=None, repr=False)
    baselines: tuple[Baseline, ...] | None = None
    fits: bool | None = None  # without spilling; known only once explained
    conflict: Conflict | None = None
    repairs: tuple[Repair, ...] | None = None  # None unless explained
    resumed: bool = False  # taken from an earlier run's journal, and checked again
    problem: Any = field(default=None, repr=False)  # as solved: with the options applied
    answer: Any = field(default=None, repr=False)  # checked
    encoding: Encoding | None = field(default=None, repr=False)  # if made ahead, by a worker


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What `check` found of one saved result."""

    input: str
    name: str
    options: str = ""  # those of the saved result that change the problem, as they are typed
    verified: tuple[str, ...] = ()
    unverified: tuple[str, ...] = ()  # claims that were neither confirmed nor refuted
    faults: tuple[str, ...] = ()

    @property
    def status(self) -> Literal["verified", "partial", "rejected"]:
        return "rejected" if self.faults else "partial" if self.unverified else "verified"


@dataclass(frozen=True)
class Failure:
    """A file or function that gave no result."""

    input: str
    name: str | None  # None for a whole file
    error: BaseException

    @property
    def internal(self) -> bool:
        return not isinstance(self.error, InputError)

    def __str__(self) -> str:
        if not self.internal:
            return f"{self.error} [in {self.name}]" if self.name else str(self.error)
        within = f" in {self.name}" if self.name else ""
        return f"{self.input}: internal error{within}: {one_line(self.error)}"

    def __reduce__(self) -> tuple[Any, ...]:
        """Not every exception survives the journey from a worker."""
        error = InternalError(one_line(self.error)) if self.internal else self.error
        return Failure, (self.input, self.name, error)


class Named(Protocol):
    @property
    def name(self) -> str: ...


R = TypeVar("R", bound=Named)


@dataclass(frozen=True)
class Report(Generic[R]):
    """Results in the order of the input. Index it by position or by name."""

    results: tuple[R, ...] = ()
    failures: tuple[Failure, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    interrupted: bool = False

    def __iter__(self) -> Iterator[R]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: int | str) -> R:
        if isinstance(key, int):
            return self.results[key]
        return {result.name: result for result in reversed(self.results)}[key]
