"""The complete searches: CP-SAT with one no-overlap constraint for each clique, and z3."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from minspill.ir.errors import InternalError
from minspill.ir.packing.problem import Layout, Packing
from minspill.models.packing.occupancy import clique_members, cliques, horizon, pieces_of
from minspill.models.packing.offsets import OffsetModel, exact_model
from minspill.solver import cpsat, smt
from minspill.solver.budget import Budget

if TYPE_CHECKING:
    from ortools.sat.python.cp_model_helper import CpModelProto

_MAX_CLIQUE_MEMBERS = 200_000
_MAX_DOMAIN_TOTAL = 2**60  # CP-SAT refuses a model in which a sum could overflow
SMALL = 40  # buffers
# Branching on which of two buffers is lower proves quickly, whatever the sizes. With many buffers,
# building from the bottom finds layouts sooner.
_ORDERING = "use_dynamic_precedence_in_disjunctive: true"
_BUILDING = "symmetry_level: 0 search_branching: PORTFOLIO_WITH_QUICK_RESTART_SEARCH"


class Searched(NamedTuple):
    layout: Layout | None
    bound: int | None  # None if there is no layout in the range that was searched


def within_reach(problem: Packing) -> bool:
    return (
        clique_members(pieces_of(problem)) <= _MAX_CLIQUE_MEMBERS
        and horizon(problem) * (len(problem.buffers) + 1) <= _MAX_DOMAIN_TOTAL
    )


def search(
    problem: Packing, between: tuple[int, int], work: float, budget: Budget, *, seed: int = 1
) -> Searched:
    """For a layout that costs at most the second limit, with `work` in CP-SAT's own clock.

    It stops at the first limit, so a bound that is no higher than that says nothing.
    """
    if not within_reach(problem):
        return Searched(None, 0)
    enough, most = between
    offsets = OffsetModel(problem if problem.evicts else replace(problem, capacity=most))
    if not problem.evicts:
        enough = min(enough // offsets.unit, offsets.room) * offsets.unit
    native = cpsat.translate(offsets.model, between=(enough, most))
    _forbid_overlaps(native, offsets)
    style = _ORDERING
    if len(problem.buffers) > SMALL and not problem.evicts:
        style = _BUILDING
        _lowest_first(native, offsets)
    parameters = f"""
        {style} linearization_level: {int(problem.evicts)}
        max_deterministic_time: {work} random_seed: {seed}
    """
    found = cpsat.search(native, offsets.model, budget, parameters)
    return Searched(None if found.values is None else offsets.layout_of(found.values), found.bound)


def _forbid_overlaps(native: "CpModelProto", offsets: OffsetModel) -> None:
    intervals = {}
    for piece in offsets.pieces:
        intervals[piece] = len(native.constraints)
        constraint = native.constraints.add()
        if offsets.evicted:
            constraint.enforcement_literal.append(~offsets.evicted[piece.buffer])
        interval = constraint.interval
        interval.size.offset = piece.length // offsets.unit
        for edge, distance in ((interval.start, piece.start), (interval.end, piece.end)):
            edge.vars.append(offsets.levels[piece.buffer])
            edge.coeffs.append(offsets.steps[piece.buffer])
            edge.offset = distance // offsets.unit
    for _, live in cliques(offsets.pieces):
        native.constraints.add().no_overlap.intervals.extend([intervals[piece] for piece in live])


def _lowest_first(native: "CpModelProto", offsets: OffsetModel) -> None:
    """Build from the bottom, with the longest-lived and then the largest buffers first."""
    buffers = offsets.problem.buffers
    order = sorted(
        range(len(buffers)), key=lambda n: (buffers[n].lower - buffers[n].upper, -buffers[n].size)
    )
    strategy = native.search_strategy.add()
    strategy.variables.extend([offsets.levels[number] for number in order])
    strategy.merge_text_format(
        "variable_selection_strategy: CHOOSE_LOWEST_MIN domain_reduction_strategy: SELECT_MIN_VALUE"
    )


def z3_refutes(problem: Packing, budget: Budget) -> bool:
    """Whether z3 agrees, in time, that there is no layout. Raises `OutOfTime`."""
    satisfiable = smt.decide(exact_model(problem, budget.require_time), budget).satisfiable
    if satisfiable:
        raise InternalError("z3 found a layout where CP-SAT had found that there is none")
    return satisfiable is False
