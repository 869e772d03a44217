"""The verbs' view of a program."""

from collections.abc import Callable, Mapping

from minspill.ir.options import Options
from minspill.ir.program import codec
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import check
from minspill.ir.program.cost import objective_value
from minspill.ir.program.function import Function
from minspill.ir.program.prepare import prepare
from minspill.ir.program.tiers import uses_last_resort, without_last_resort
from minspill.models.certificate import Certificate, certified_bound
from minspill.models.linear import Model
from minspill.models.program.counting import is_overfull
from minspill.models.program.direct.model import Direct
from minspill.models.program.flow import Flow
from minspill.models.program.residency import Residency
from minspill.models.program.tiered.model import Tiered
from minspill.models.program.tiered.rests import rests_of
from minspill.solver.budget import Budget
from minspill.solver.kind import Explanation, Json, Kind, Outcome, Summary
from minspill.solver.program import stages, summary
from minspill.solver.program.record import refutes
from minspill.solver.program.relaxation import certified_model


class ProgramKind(Kind[Function, Allocation]):
    def prepare(self, problem: Function, options: Options) -> Function:
        return prepare(problem, options)

    def size(self, problem: Function) -> int:
        return problem.size

    def assumptions(self, problem: Function, options: Options) -> list[str]:
        return summary.assumptions(problem, options)

    def solve(self, problem: Function, options: Options, budget: Budget) -> Outcome[Allocation]:
        return stages.solve(problem, options, budget)

    def checked_cost(self, problem: Function, answer: Allocation, options: Options) -> int:
        check(problem, answer)
        return objective_value(problem, answer, options.minimize)

    def verify_certificate(
        self, problem: Function, certificate: Certificate, options: Options
    ) -> int | None:
        model = certified_model(problem, options.minimize, certificate)
        if model is None:
            return None
        return certified_bound(model, certificate.multipliers, certificate.cases)

    def overfull(self, problem: Function, options: Options) -> bool:
        return is_overfull(Flow(problem))

    def refutes(self, problem: Function, certificate: Certificate, options: Options) -> bool:
        model = certified_model(problem, options.minimize, certificate)
        return model is not None and refutes(model, certificate)

    def in_force(self, problem: Function, answer: Allocation | None) -> Function:
        narrow = without_last_resort(problem)
        if narrow is problem:
            return problem
        needed = uses_last_resort(problem, answer) if answer else is_overfull(Flow(narrow))
        return problem if needed else narrow

    def summarize(self, problem: Function, answer: Allocation) -> Summary:
        return summary.summarize(problem, answer)

    def encode(self, problem: Function, answer: Allocation) -> Json:
        return codec.encode(problem, answer)

    def decode(self, problem: Function, data: Json) -> Allocation:
        return codec.decode(problem, data)

    def exact_model(self, problem: Function, options: Options, budget: Budget) -> Model:
        return Direct(Flow(problem), options.minimize, tick=budget.require_time).model

    def relaxed_model(self, problem: Function, options: Options, budget: Budget) -> Model:
        flow = Flow(problem)
        if rests := rests_of(flow):
            return Tiered(rests, options.minimize, tick=budget.require_time).model
        return Residency(flow, options.minimize, tick=budget.require_time).model

    def explain(self, problem: Function, options: Options, budget: Budget) -> Explanation:
        from minspill.solver.program.explain import explain

        return explain(problem, options, budget)

    def heuristics(
        self, problem: Function, options: Options
    ) -> Mapping[str, Callable[[], Allocation | None]]:
        from minspill.solver.program.heuristics import heuristics

        return heuristics(problem, options)

    def complete(
        self,
        problem: Function,
        options: Options,
        budget: Budget,
        *,
        spilled: tuple[str, ...] | None = None,
        assignment: Mapping[str, str | int] | None = None,
    ) -> Allocation:
        from minspill.solver.program.heuristics import complete

        return complete(problem, options, budget, spilled=spilled, assignment=assignment)


KIND = ProgramKind()
