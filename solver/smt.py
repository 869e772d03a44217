"""Whether a model has a solution, by z3: a second opinion, and cores."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from minspill.ir.errors import InternalError
from minspill.models.export import smt2_statements, variable_names
from minspill.models.linear import Model, Row, Tag
from minspill.solver.budget import Budget, OutOfTime

Group = TypeVar("Group", bound=Hashable)

_NATIVE_LIMIT = 2**30  # z3's pseudo-Boolean constraints count in 32 bits
# Several times faster than the defaults on residency models.
_SIMPLEX = {
    "arith.solver": 2,
    "arith.greatest_error_pivot": True,
    "arith.propagation_mode": 0,
    "arith.propagate_eqs": False,
}
_BATCH = 2000  # statements parsed between two looks at the clock


class Verdict(NamedTuple):
    satisfiable: bool | None  # None: time ran out
    values: list[int] | None = None
    core: tuple[Any, ...] = ()  # groups that cannot hold together; not always minimal


def decide(model: Model, budget: Budget, *, below: int | None = None) -> Verdict:
    """Whether there is a solution, with an objective strictly `below` the limit if one is given."""
    try:
        return Decider[None](model, budget, below=below).decide()
    except OutOfTime:
        return Verdict(None)


class Decider(Generic[Group]):
    """One model in z3's finite-domain engine, decided with different groups of rows switched on.

    `group_of` gives a row's group from its tag, or None for a row that always holds.
    Construction raises `OutOfTime`.
    """

    def __init__(
        self,
        model: Model,
        budget: Budget,
        group_of: Callable[[Tag], Group | None] = lambda _: None,
        *,
        below: int | None = None,
    ) -> None:
        import z3

        rows = model.rows if below is None else [*model.rows, _cheaper_than(model, below)]
        owners = [group_of(row.tag) for row in model.rows] + [None] * (below is not None)
        self.groups = tuple(dict.fromkeys(group for group in owners if group is not None))
        self._rows = list(zip(rows, owners, strict=True))
        self._budget = budget
        self._bits = [
            [(f"x{variable}_{bit}", weight) for bit, weight in enumerate(_weights(upper))]
            for variable, upper in enumerate(model.uppers)
        ]
        self._switch = {group: f"g{number}" for number, group in enumerate(self.groups)}
        self._solver = z3.SolverFor("QF_FD", ctx=z3.Context())
        self._assumption = {g: z3.Bool(name, self._solver.ctx) for g, name in self._switch.items()}
        _load(self._solver, self._statements(), budget)

    def decide(
        self, groups: Iterable[Group] | None = None, *, budget: Budget | None = None
    ) -> Verdict:
        """With these groups switched on and the rest off; by default with all on."""
        on = self.groups if groups is None else [g for g in groups if g in self._switch]
        satisfiable = _check(
            self._solver, budget or self._budget, [self._assumption[g] for g in on]
        )
        if satisfiable is None:
            return Verdict(None)
        if satisfiable:
            return Verdict(True, self._solution({None, *on}))
        blamed = {switch.decl().name() for switch in self._solver.unsat_core()}
        return Verdict(False, core=tuple(group for group in on if self._switch[group] in blamed))

    def _solution(self, on: set[Group | None]) -> list[int]:
        true = {name for name, value in _assignment(self._solver).items() if value == "true"}
        values = [sum(weight for name, weight in bits if name in true) for bits in self._bits]
        _require_solution((row for row, group in self._rows if group in on), values)
        return values

    def _statements(self) -> Iterator[str]:
        # Text is parsed much faster than z3's Python layer builds terms.
        for name in (*self._switch.values(), *(name for bits in self._bits for name, _ in bits)):
            yield f"(declare-const {name} Bool)"
        for row, group in self._rows:
            formula = self._formula(row)
            if group is not None:
                formula = f"(=> {self._switch[group]} {formula})"
            yield f"(assert {formula})"

    def _formula(self, row: Row) -> str:
        literals, weights, bound = [], [], row.bound
        for variable, coefficient in zip(row.variables, row.coefficients, strict=True):
            for name, weight in self._bits[variable]:
                literals.append(name if coefficient > 0 else f"(not {name})")
                weights.append(abs(coefficient) * weight)
                bound -= min(0, coefficient) * weight
        return _at_least(literals, weights, bound)


class Arithmetic:
    """A model in z3's simplex with branch and bound. Construction raises `OutOfTime`.

    It sees at once what follows by adding rows up, which `Decider` may need exponential time for.
    """

    def __init__(self, model: Model, budget: Budget, *, below: int | None = None) -> None:
        import z3

        if below is not None:
            model = replace(model, rows=[*model.rows, _cheaper_than(model, below)])
        self._model = model
        self._solver = z3.SimpleSolver(ctx=z3.Context())
        self._solver.set(**_SIMPLEX)
        _load(self._solver, smt2_statements(model), budget)

    def decide(self, *, budget: Budget) -> Verdict:
        satisfiable = _check(self._solver, budget)
        if not satisfiable:
            return Verdict(satisfiable)
        found = _assignment(self._solver)
        values = [int(found.get(name, 0)) for name in variable_names(self._model)]
        _require_solution(self._model.rows, values)
        return Verdict(True, values)


def _assignment(solver: Any) -> dict[str, str]:
    # One string crosses from z3 far faster than a call for each variable.
    return dict(re.findall(r"\(define-fun (\w+) \(\) \w+\s+(\w+)\)", solver.model().sexpr()))


def _require_solution(rows: Iterable[Row], values: list[int]) -> None:
    if any(row.activity(values) < row.bound for row in rows):
        raise InternalError("z3 gave a solution that breaks the model")


def _cheaper_than(model: Model, limit: int) -> Row:
    priced = tuple(variable for variable, cost in enumerate(model.costs) if cost)
    savings = tuple(-model.costs[variable] for variable in priced)
    return Row(("cheaper",), priced, savings, model.offset - limit + 1)


def _load(solver: Any, statements: Iterator[str], budget: Budget) -> None:
    """Give SMT-LIB statements to a z3 solver. Raises `OutOfTime`."""
    while batch := "\n".join(islice(statements, _BATCH)):
        budget.require_time()
        solver.from_string(batch)


def _check(solver: Any, budget: Budget, assumptions: Sequence[Any] = ()) -> bool | None:
    """Whether a z3 solver's formulas are satisfiable; None if time ran out."""
    import z3

    if not budget.remaining:
        return None
    solver.set("ctrl_c", False)  # or z3 would take the signal from us
    answer = budget.supervise(lambda: solver.check(*assumptions), solver.interrupt)
    return None if answer == z3.unknown else bool(answer == z3.sat)


def _weights(upper: int) -> list[int]:
    """Weights of bits whose sums are exactly the integers from 0 to `upper`."""
    powers = [2**bit for bit in range(upper.bit_length() - 1)]
    return [*powers, upper - sum(powers)] if upper else []


def _at_least(literals: list[str], weights: list[int], bound: int) -> str:
    """The plainest formula for `sum(weight * literal) >= bound`, with positive weights."""
    if bound <= 0:
        return "true"
    if sum(weights) < bound:
        return "false"
    if min(weights) >= bound:
        return f"(or {' '.join(literals)})"
    weights = [min(weight, bound) for weight in weights]
    divisor = math.gcd(*weights)
    weights, bound = [weight // divisor for weight in weights], -(-bound // divisor)
    if max(weights) == 1:
        return f"((_ at-least {bound}) {' '.join(literals)})"
    if sum(weights) < _NATIVE_LIMIT:
        return f"((_ pbge {bound} {' '.join(map(str, weights))}) {' '.join(literals)})"
    width = sum(weights).bit_length()
    terms = " ".join(
        f"(ite {literal} (_ bv{weight} {width}) (_ bv0 {width}))"
        for literal, weight in zip(literals, weights, strict=True)
    )
    return f"(bvuge (bvadd {terms}) (_ bv{bound} {width}))"
