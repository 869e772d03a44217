"""The verbs, for an ordering."""

from collections.abc import Callable, Mapping

from minspill.ir.errors import InternalError, Rejected
from minspill.ir.options import Options
from minspill.ir.ordering.checker import check
from minspill.ir.ordering.problem import Ordering, Plan, Slot
from minspill.ir.ordering.validate import validate
from minspill.models.certificate import Certificate, certified_bound, multipliers_from
from minspill.models.linear import Model
from minspill.models.ordering.demand import VERSION, demand_model
from minspill.models.ordering.dependences import Dependences
from minspill.models.ordering.steps import exact_model
from minspill.solver.budget import Budget
from minspill.solver.kind import Explanation, Json, Kind, Note, Outcome, Summary
from minspill.solver.ordering.assign import no_reuse, reuse
from minspill.solver.ordering.search import cheaper_order


class OrderingKind(Kind[Ordering, Plan]):
    def prepare(self, problem: Ordering, options: Options) -> Ordering:
        validate(problem)
        return problem

    def size(self, problem: Ordering) -> int:
        return len(problem.operations)

    def assumptions(self, problem: Ordering, options: Options) -> list[str]:
        return [
            "the cost is the sum of the buffers' element sizes, in bytes",
            "types never share a buffer; a result may overwrite an operand that dies there",
            "the emitted order is kept" if problem.keep_order else "any valid order may be chosen",
        ]

    def solve(self, problem: Ordering, options: Options, budget: Budget) -> Outcome[Plan]:
        plan = reuse(problem.operations)
        order, bound = cheaper_order(Dependences(problem), plan.cost, budget)
        if order:
            plan = reuse([problem.operations[position] for position in order])
        cost = self.checked_cost(problem, plan, options)
        if cost < bound:
            raise InternalError(f"a plan costs {cost}, below the bound {bound}")
        model = demand_model(problem)
        certificate = Certificate(VERSION, multipliers_from(model, model.costs))
        if certified_bound(model, certificate.multipliers) == cost:
            return Outcome(plan, cost, bound, proof="certificate", certificate=certificate)
        return Outcome(
            plan, cost, bound, proof="solver" if bound == cost else "none", certificate=certificate
        )

    def checked_cost(self, problem: Ordering, answer: Plan, options: Options) -> int:
        check(problem, answer)
        return answer.cost

    def verify_certificate(
        self, problem: Ordering, certificate: Certificate, options: Options
    ) -> int | None:
        if certificate.model != VERSION:
            return None
        return certified_bound(demand_model(problem), certificate.multipliers)

    def overfull(self, problem: Ordering, options: Options) -> bool:
        return False

    def summarize(self, problem: Ordering, answer: Plan) -> Summary:
        emitted = reuse(problem.operations)
        notes = [
            Note(f"without reuse: {_buffers(no_reuse(problem))}"),
            Note(f"emitted order: {_buffers(emitted)}: {' '.join(emitted.order)}"),
        ]
        if answer.order != emitted.order:
            notes.append(Note(f"chosen order: {_buffers(answer)}: {' '.join(answer.order)}"))
            notes += [Note(problem.caveat)] if problem.caveat else []
        notes += [Note(problem.proviso)] if problem.proviso and answer.slots else []
        figures = {f"{element.name} buffers": count for element, count in answer.buffers.items()}
        return Summary(
            assignment={name: str(slot) for name, slot in answer.slots.items()},
            figures={**figures, "bytes in emitted order": emitted.cost},
            notes=tuple(notes),
        )

    def encode(self, problem: Ordering, answer: Plan) -> Json:
        buffers = {name: str(slot) for name, slot in answer.slots.items()}
        return {"order": list(answer.order), "buffers": buffers}

    def decode(self, problem: Ordering, data: Json) -> Plan:
        match data:
            case {"order": [*order], "buffers": dict(buffers)} if all(
                isinstance(name, str) for name in (*order, *buffers.values())
            ):
                return Plan(tuple(order), _slots(problem, buffers))
        raise Rejected("malformed", 'a plan has an "order" and "buffers", both of names')

    def exact_model(self, problem: Ordering, options: Options, budget: Budget) -> Model:
        return exact_model(problem, budget.require_time)

    def relaxed_model(self, problem: Ordering, options: Options, budget: Budget) -> Model:
        return demand_model(problem)

    def explain(self, problem: Ordering, options: Options, budget: Budget) -> Explanation:
        return Explanation(fits=True)  # nothing limits the number of buffers

    def heuristics(self, problem: Ordering, options: Options) -> Mapping[str, Callable[[], Plan]]:
        return {
            "no-reuse": lambda: no_reuse(problem),
            "per-type-coloring": lambda: reuse(problem.operations, in_place=False),
            "in-place": lambda: reuse(problem.operations),
        }

    def complete(
        self,
        problem: Ordering,
        options: Options,
        budget: Budget,
        *,
        spilled: tuple[str, ...] | None = None,
        assignment: Mapping[str, str | int] | None = None,
    ) -> Plan:
        if assignment is None or spilled:
            raise Rejected("malformed", "nothing is spilled here; name a buffer for each value")
        return Plan(tuple(op.name for op in problem.operations), _slots(problem, assignment))


def _slots(problem: Ordering, buffer_of: Mapping[str, str | int]) -> dict[str, Slot]:
    """Buffers may have any names. Each takes the type of the first value in it."""
    elements = {operation.name: operation.element for operation in problem.operations}
    named: dict[str | int, Slot] = {}
    for value, buffer in buffer_of.items():
        if (element := elements.get(value)) is None:
            raise Rejected("wrong operations", f"no result named {value} needs a buffer")
        if buffer not in named:
            named[buffer] = Slot(element, sum(slot.element == element for slot in named.values()))
    return {value: named[buffer] for value, buffer in buffer_of.items()}


def _buffers(plan: Plan) -> str:
    counts = " + ".join(f"{count} {element.name}" for element, count in plan.buffers.items())
    return f"{counts or 'no buffers'} ({plan.cost} bytes)"


KIND = OrderingKind()
