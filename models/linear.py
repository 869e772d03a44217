"""An integer linear model that belongs to no solver: min c0 + c.x, Ax >= b, 0 <= x <= u."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from minspill.ir.walks import find_leader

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

    def fixing(self, values: Mapping[int, int]) -> "Model":
        """This model with some variables made constants. All numbers and tags stay the same."""
        if not values:
            return self
        rows = []
        for row in self.rows:
            if not values.keys().isdisjoint(row.variables):
                terms = dict(zip(row.variables, row.coefficients, strict=True))
                bound = row.bound - sum(terms.pop(v) * values[v] for v in values.keys() & terms)
                row = Row(row.tag, tuple(terms), tuple(terms.values()), bound)
            if row.variables or row.bound > 0:
                rows.append(row)
        costs = [0 if variable in values else cost for variable, cost in enumerate(self.costs)]
        offset = self.offset + sum(self.costs[v] * value for v, value in values.items())
        return Model(self.uppers, costs, rows, offset, self.urgency)

    def components(self) -> Collection[tuple[list[int], list[Row]]]:
        """The variables and rows of each piece that shares no variable with another."""
        leader = list(range(len(self.costs)))
        find = partial(find_leader, leader)
        for row in self.rows:
            if row.variables:
                root = find(row.variables[0])
                for variable in row.variables:
                    leader[find(variable)] = root
        components: dict[int, tuple[list[int], list[Row]]] = {}
        for variable in range(len(leader)):
            components.setdefault(find(variable), ([], []))[0].append(variable)
        for row in self.rows:
            key = find(row.variables[0]) if row.variables else -1
            components.setdefault(key, ([], []))[1].append(row)
        return components.values()

    def parts(self, least_size: int) -> Iterator[tuple["Model", list[int]]]:
        """The components as models, smallest first, each with its variables' numbers here.

        Small ones are bundled up to `least_size` variables. The offset is in none of them.
        """
        components = sorted(self.components(), key=lambda each: len(each[0]))
        variables: list[int] = []
        rows: list[Row] = []
        for position, (more_variables, more_rows) in enumerate(components, 1):
            variables += more_variables
            rows += more_rows
            if position == len(components) or len(variables) >= least_size:
                variables.sort()
                yield self.restricted(variables, rows), variables
                variables, rows = [], []

    def restricted(self, variables: list[int], rows: list[Row]) -> "Model":
        """Only these variables, renumbered, and these rows, which name no others. No offset."""
        if len(variables) == len(self.costs):
            return Model(self.uppers, self.costs, rows, urgency=self.urgency)
        renumber = {variable: number for number, variable in enumerate(variables)}.__getitem__
        return Model(
            [self.uppers[variable] for variable in variables],
            [self.costs[variable] for variable in variables],
            [
                Row(tag, tuple(map(renumber, among)), coefficients, bound)
                for tag, among, coefficients, bound in rows
            ],
            urgency={n: self.urgency[v] for n, v in enumerate(variables) if v in self.urgency},
        )


def label(tag: Tag) -> str:
    return ":".join(map(str, tag))
