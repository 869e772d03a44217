"""Rows over terms, which are variables or the constants 0 and 1."""

from collections.abc import Iterable, Sequence

from minspill.models.linear import Model, Tag

Term = int  # a variable's number, or one of these:
ZERO: Term = -1
ONE: Term = -2


def value_of(term: Term, values: Sequence[int]) -> int:
    return values[term] if term >= 0 else int(term == ONE)


class Rows:
    """Builds a model. Each row's tag ends in its number, which makes it unique."""

    def __init__(self) -> None:
        self.model = Model()

    def pay(self, term: Term, price: int) -> None:
        if term >= 0:
            self.model.costs[term] += price
        elif term == ONE:
            self.model.offset += price

    def weighted(self, tag: Tag, terms: Iterable[tuple[Term, int]], at_least: int) -> None:
        variables = []
        for term, coefficient in terms:
            if term >= 0:
                variables.append((term, coefficient))
            elif term == ONE:
                at_least -= coefficient
        self.model.at_least((*tag, len(self.model.rows)), variables, at_least)

    def cover(
        self, tag: Tag, supply: Iterable[Term], demand: Iterable[Term], more: int = 0
    ) -> None:
        """The supply adds up to at least the demand and `more`."""
        self.weighted(tag, [*((t, 1) for t in supply), *((t, -1) for t in demand)], more)

    def equal(self, tag: Tag, these: Sequence[Term], those: Sequence[Term]) -> None:
        self.cover(tag, these, those)
        self.cover(tag, those, these)
