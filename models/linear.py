"""An integer linear model that belongs to no solver: min c0 + c.x, Ax >= b, 0 <= x <= u."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Tag = tuple[str | int, ...]  # the rule's name, then where it applies
Term = tuple[int, int]  # (variable, coefficient)


class Row(NamedTuple):
    """`sum(coefficient * variable) >= bound`. No variable occurs twice."""

    tag: Tag
    variables: tuple[int, ...]
    coefficients: tuple[int, ...]
    bound: int

    def activity(self, values: Sequence[int]) -> int:
        return sum(values[v] * c for v, c in zip(self.variables, self.coefficients, strict=True))


@dataclass
class Model:
    uppers: list[int] = field(default_factory=list)
    costs: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    offset: int = 0
    # Advice for branching: above 0, first; below 0, never, as the others make it an integer.
    urgency: dict[int, int] = field(default_factory=dict)

    def variable(self, cost: int = 0, upper: int = 1) -> int:
        self.uppers.append(upper)
        self.costs.append(cost)
        return len(self.costs) - 1

    def remainder(self, upper: int) -> int:
        """A variable that only carries a sum from one row to another."""
        self.urgency[len(self.costs)] = -1
        return self.variable(0, upper)

    def at_least(self, tag: Tag, terms: Iterable[Term], bound: int) -> None:
        """Add a row, unless the variables' ranges already imply it."""
        merged: dict[int, int] = {}
        for variable, coefficient in terms:
            merged[variable] = merged.get(variable, 0) + coefficient
        if 0 in merged.values():
            merged = {v: c for v, c in merged.items() if c}
        if sum([c * self.uppers[v] for v, c in merged.items() if c < 0]) < bound:
            self.rows.append(Row(tag, tuple(merged), tuple(merged.values()), bound))

    def at_most(self, tag: Tag, terms: Iterable[Term], bound: int) -> None:
        self.at_least(tag, [(variable, -coefficient) for variable, coefficient in terms], -bound)

    def objective(self, values: Sequence[int]) -> int:
        return self.offset + sum(
            cost * value for cost, value in zip(self.costs, values, strict=True)
        )

    def satisfied_by(self, values: Sequence[int]) -> bool:
        return all(row.activity(values) >= row.bound for row in self.rows)

    @property
    def floor(self) -> int:
        """The least objective that the ranges alone allow."""
        return self.offset + sum(
            c * u for c, u in zip(self.costs, self.uppers, strict=True) if c < 0
        )

    @property
    def ceiling(self) -> int:
        return self.offset + sum(
            c * u for c, u in zip(self.costs, self.uppers, strict=True) if c > 0
        )

    def at_upper_bounds(self, variables: Collection[int]) -> "Model":
        """This model with some variables made constants. All numbers and tags stay the same."""
        fixed = set(variables)
        if not fixed:
            return self
        rows = []
        for row in self.rows:
            if not fixed.isdisjoint(row.variables):
                terms = dict(zip(row.variables, row.coefficients, strict=True))
                bound = row.bound - sum(terms.pop(v, 0) * self.uppers[v] for v in fixed)
                row = Row(row.tag, tuple(terms), tuple(terms.values()), bound)
            rows.append(row)
        costs = [0 if variable in fixed else cost for variable, cost in enumerate(self.costs)]
        offset = self.offset + sum(self.costs[v] * self.uppers[v] for v in fixed)
        return Model(self.uppers, costs, rows, offset, self.urgency)

    def parts(self, least_size: int) -> Iterator[tuple["Model", list[int]]]:
        """Sub-models that share no variable, each with its variables' numbers here.

        Small ones are bundled up to `least_size` variables. The offset is in none of them.
        """
        leader = list(range(len(self.costs)))

        def find(variable: int) -> int:
            while leader[variable] != variable:
                leader[variable] = leader[leader[variable]]
                variable = leader[variable]
            return variable

        for row in self.rows:
            if row.variables:
                root = find(row.variables[0])
                for variable in row.variables:
                    leader[find(variable)] = root
        components: dict[int, tuple[list[int], list[int]]] = {}
        for variable in range(len(leader)):
            components.setdefault(find(variable), ([], []))[0].append(variable)
        for number, row in enumerate(self.rows):
            key = find(row.variables[0]) if row.variables else -1
            components.setdefault(key, ([], []))[1].append(number)
        variables: list[int] = []
        rows: list[int] = []
        for position, (more_variables, more_rows) in enumerate(components.values(), 1):
            variables += more_variables
            rows += more_rows
            if len(variables) >= least_size or position == len(components):
                yield self._restricted(variables, rows), variables
                variables, rows = [], []

    def _restricted(self, variables: list[int], rows: list[int]) -> "Model":
        if variables == list(range(len(self.costs))):
            return Model(self.uppers, self.costs, self.rows, urgency=self.urgency)
        renumber = {variable: number for number, variable in enumerate(variables)}.__getitem__
        return Model(
            [self.uppers[variable] for variable in variables],
            [self.costs[variable] for variable in variables],
            [
                Row(tag, tuple(map(renumber, among)), coefficients, bound)
                for tag, among, coefficients, bound in map(self.rows.__getitem__, rows)
            ],
            urgency={n: self.urgency[v] for n, v in enumerate(variables) if v in self.urgency},
        )


def label(tag: Tag) -> str:
    return ":".join(map(str, tag))
