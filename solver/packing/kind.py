"""The verbs, for a packing. Searches are imported late, because `check` needs none of them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from minspill.ir.errors import Rejected
from minspill.ir.options import Options
from minspill.ir.packing.checker import check
from minspill.ir.packing.cost import cost, evicted, height
from minspill.ir.packing.problem import Goal, Layout, Packing
from minspill.ir.packing.validate import validate
from minspill.models.certificate import Certificate, certified_bound
from minspill.models.linear import Model
from minspill.models.packing.load import VERSION, load_model
from minspill.models.packing.offsets import exact_model
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import Explanation, Json, Kind, Note, Outcome, Summary
from minspill.solver.packing.counting import overfull

_COSTS = {
    Goal.HEIGHT: "the cost is the height in bytes",
    Goal.EVICTED_BYTES: "the cost is the total size of the buffers that are left out",
    Goal.EVICTED_BUFFERS: "the cost is the number of buffers that are left out",
}


class PackingKind(Kind[Packing, Layout]):
    def prepare(self, problem: Packing, options: Options) -> Packing:
        validate(problem)
        if not options.spill:
            return replace(problem, goal=Goal.HEIGHT)
        if problem.evicts and options.minimize == "values":
            return replace(problem, goal=Goal.EVICTED_BUFFERS)
        return problem

    def size(self, problem: Packing) -> int:
        return 0

    def assumptions(self, problem: Packing, options: Options) -> list[str]:
        stated = [_COSTS[problem.goal], "lifetimes are as given, and a buffer never moves"]
        if problem.capacity is not None and not problem.evicts:
            stated.append(f"the search stops at the first fit in {problem.capacity:,} bytes")
        if problem.granule > 1:
            stated.append(f"sizes are padded to multiples of {problem.granule} bytes")
        return stated

    def solve(self, problem: Packing, options: Options, budget: Budget) -> Outcome[Layout]:
        from minspill.solver.packing.stages import solve

        return solve(problem, budget)

    def checked_cost(self, problem: Packing, answer: Layout, options: Options) -> int:
        check(problem, answer)
        return cost(problem, answer)

    def verify_certificate(
        self, problem: Packing, certificate: Certificate, options: Options
    ) -> int | None:
        if certificate.model != VERSION:
            return None
        return certified_bound(load_model(problem), certificate.multipliers)

    def overfull(self, problem: Packing, options: Options) -> bool:
        return overfull(problem)

    def summarize(self, problem: Packing, answer: Layout) -> Summary:
        gone = sorted(evicted(problem, answer), key=lambda buffer: -buffer.size)
        offsets = self.encode(problem, answer)["offsets"]
        return Summary(
            spilled=tuple(buffer.name for buffer in gone),
            assignment={name: offset for name, offset in offsets.items() if offset is not None},
            figures={"buffers": len(answer), "bytes high": height(problem, answer)},
            notes=tuple(Note(f"{b.name} is left out: {b.size:,} bytes", b.location) for b in gone),
        )

    def encode(self, problem: Packing, answer: Layout) -> Json:
        return {"offsets": {b.name: at for b, at in zip(problem.buffers, answer, strict=True)}}

    def decode(self, problem: Packing, data: Json) -> Layout:
        match data:
            case {"offsets": dict(offsets)}:
                return _layout(problem, offsets)
        raise Rejected("malformed", 'a layout has "offsets", by the names of the buffers')

    def exact_model(self, problem: Packing, options: Options, budget: Budget) -> Model:
        return exact_model(problem, budget.require_time)

    def relaxed_model(self, problem: Packing, options: Options, budget: Budget) -> Model:
        return load_model(problem)

    def explain(self, problem: Packing, options: Options, budget: Budget) -> Explanation:
        from minspill.solver.packing.explain import explain

        return explain(problem, budget)

    def heuristics(
        self, problem: Packing, options: Options
    ) -> Mapping[str, Callable[[], Layout | None]]:
        from minspill.solver.packing.heuristics import clipped, greedy_by_size, memory_coloring

        def if_it_fits(heuristic: Callable[[Packing], Layout | None]) -> Layout | None:
            layout = heuristic(problem)
            whole = layout is not None and None not in clipped(problem, layout)
            return layout if whole or problem.evicts else None

        return {
            "memory-coloring": partial(if_it_fits, memory_coloring),
            "greedy-by-size": partial(if_it_fits, greedy_by_size),
        }

    def complete(
        self,
        problem: Packing,
        options: Options,
        budget: Budget,
        *,
        spilled: tuple[str, ...] | None = None,
        assignment: Mapping[str, str | int] | None = None,
    ) -> Layout:
        if assignment is None:
            gone = dict.fromkeys(spilled or ())
            _layout(problem, gone)
            rest = problem.restricted(
                n for n, b in enumerate(problem.buffers) if b.name not in gone
            )
            outcome = self.solve(rest, options, budget)
            if outcome.infeasible:
                raise Rejected("does not fit", "the buffers that are kept have no layout")
            if outcome.answer is None:
                raise OutOfTime
            assignment = self.summarize(rest, outcome.answer).assignment
        return _layout(problem, assignment)


def _layout(problem: Packing, offsets: Mapping[str, object]) -> Layout:
    """A buffer that has no offset is evicted."""
    layout: dict[str, int | None] = {buffer.name: None for buffer in problem.buffers}
    for name, offset in offsets.items():
        if name not in layout:
            raise Rejected("wrong buffers", f"there is no buffer {name}")
        if offset is not None and type(offset) is not int:
            raise Rejected("malformed", f"the offset of {name} is not a whole number")
        layout[name] = offset
    return tuple(layout.values())


KIND = PackingKind()
