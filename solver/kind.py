"""What the verbs need from a kind of problem. They dispatch on the kind once, in `kinds`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from minspill.ir.errors import Location
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.models.certificate import Certificate
from minspill.models.linear import Model
from minspill.solver.budget import Budget

P = TypeVar("P", bound=Problem)
A = TypeVar("A")

Json = Any
Status = Literal["optimal", "feasible", "infeasible", "unknown"]
Proof = Literal["certificate", "z3", "solver", "none"]


@dataclass(frozen=True)
class Outcome(Generic[A]):
    """What a search established."""

    answer: A | None = None
    cost: int | None = None
    lower_bound: int | None = None
    infeasible: bool = False  # only if counting, the certificate or z3 has shown it
    proof: Proof = "none"  # of optimality or infeasibility; counting is a "certificate"
    certificate: Certificate | None = None  # may prove less than `lower_bound`
    remark: str = ""  # what else the search showed, for the user

    @property
    def status(self) -> Status:
        if self.answer is None:
            return "infeasible" if self.infeasible else "unknown"
        return "optimal" if self.cost == self.lower_bound else "feasible"


@dataclass(frozen=True)
class Note:
    text: str
    location: Location | None = None


@dataclass(frozen=True)
class Summary:
    """An answer in the user's words."""

    spilled: tuple[str, ...] = ()
    assignment: Mapping[str, str | int] = field(default_factory=dict)
    figures: Mapping[str, int] = field(default_factory=dict)  # such as loads, stores and moves
    notes: tuple[Note, ...] = ()  # what is spilled, where and at what cost, dearest first


@dataclass(frozen=True)
class Conflict:
    message: str
    values: tuple[str, ...]
    notes: tuple[Note, ...]  # each is shown with its source line
    minimal: bool  # every member was shown to be needed


@dataclass(frozen=True)
class Repair:
    """A change that was shown, by solving again, to make the problem fit."""

    action: str  # such as "spill", "release" or "add-registers"
    subjects: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Explanation:
    fits: bool | None  # as it is, without spilling; None if time ran out
    conflict: Conflict | None = None
    repairs: tuple[Repair, ...] = ()


class Kind(ABC, Generic[P, A]):
    """All methods but `prepare` take a prepared problem."""

    @abstractmethod
    def prepare(self, problem: P, options: Options) -> P:
        """Validate the problem and apply the options to it. Raises `InputError`."""

    @abstractmethod
    def size(self, problem: P) -> int:
        """The number of instructions; 0 where there are none."""

    @abstractmethod
    def assumptions(self, problem: P, options: Options) -> list[str]:
        """What "optimal" is relative to."""

    @abstractmethod
    def solve(self, problem: P, options: Options, budget: Budget) -> Outcome[A]:
        """The best answer that passed `checked_cost`, even if the budget is already spent."""

    @abstractmethod
    def checked_cost(self, problem: P, answer: A, options: Options) -> int:
        """Run the checker, which raises `Rejected`, then the cost function. Needs no solver."""

    @abstractmethod
    def verify_certificate(
        self, problem: P, certificate: Certificate, options: Options
    ) -> int | None:
        """The bound that it proves, or None for an unknown model version. Needs no solver."""

    @abstractmethod
    def overfull(self, problem: P, options: Options) -> bool:
        """Whether counting alone shows that there is no answer. Needs no solver."""

    def refutes(self, problem: P, certificate: Certificate, options: Options) -> bool:
        """Whether the certificate shows that there is no answer. Needs no solver."""
        return False

    def in_force(self, problem: P, answer: A | None) -> P:
        """The problem that bounds are about: without a last resort, unless the answer needs it.

        Given no answer, it is kept only if counting shows the need.
        """
        return problem

    @abstractmethod
    def summarize(self, problem: P, answer: A) -> Summary: ...

    @abstractmethod
    def encode(self, problem: P, answer: A) -> Json: ...

    @abstractmethod
    def decode(self, problem: P, data: Json) -> A:
        """The inverse of `encode`. Raises `Rejected` on data of the wrong form."""

    @abstractmethod
    def exact_model(self, problem: P, options: Options, budget: Budget) -> Model:
        """A model whose optimum is the problem's, for export and for z3. Raises `OutOfTime`."""

    def relaxed_model(self, problem: P, options: Options, budget: Budget) -> Model | None:
        """A smaller model whose optimum is at most the problem's, which z3 tries first."""
        return None

    @abstractmethod
    def explain(self, problem: P, options: Options, budget: Budget) -> Explanation: ...

    @abstractmethod
    def heuristics(self, problem: P, options: Options) -> Mapping[str, Callable[[], A | None]]:
        """The classic methods by name, for `compare`. None means that one found no answer."""

    @abstractmethod
    def complete(
        self,
        problem: P,
        options: Options,
        budget: Budget,
        *,
        spilled: tuple[str, ...] | None = None,
        assignment: Mapping[str, str | int] | None = None,
    ) -> A:
        """A whole answer from a user's spill list or value-to-place map. Raises `Rejected`."""
