"""A problem, or its exact model, in a form that other tools read."""

from collections.abc import Sequence

from minspill import inputs
from minspill.batch.tasks import Request, origin_of
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.models import export as model_text
from minspill.solver.budget import Budget
from minspill.solver.kinds import kind_of

_MODEL_WRITERS = {"mps": model_text.mps, "lp": model_text.lp, "smt2": model_text.smt2}
FORMS = (*_MODEL_WRITERS, "col", "spill")


def exported(request: Request, form: str, relaxed: bool = False) -> str:
    """A `relaxed` model's optimum is a lower bound. Raises `OutOfTime` while building a model."""
    if form not in FORMS:
        raise InputError(Location("--as"), f"must be one of {', '.join(FORMS)}")
    if relaxed and form not in _MODEL_WRITERS:
        raise InputError(Location("--relaxed"), f"is for {', '.join(_MODEL_WRITERS)}")
    options = request.options
    budget = Budget.of(options.time_limit)
    problems = _problems(request)
    if form == "spill":
        return _as_spill(problems, options)
    if len(problems) > 1:
        names = ", ".join(each.name for each in problems[:5]) + ", ..." * (len(problems) > 5)
        cause = f"{form} holds one problem; choose with --function from {names}"
        raise InputError(Location(request.label), cause)
    if form == "col":
        return _as_col(problems[0], options)
    kind = kind_of(problems[0])
    build = kind.relaxed_model if relaxed else kind.exact_model
    model = build(kind.in_force(kind.prepare(problems[0], options), None), options, budget)
    if model is None:
        raise InputError(problems[0].location, f"{problems[0].name} has no relaxed model")
    return _MODEL_WRITERS[form](model)


def _problems(request: Request) -> Sequence[Problem]:
    source, wanted = origin_of(request).source, request.options.function
    if source.refusals:
        raise source.refusals[0].error
    if source.problems:
        return source.problems
    if wanted is not None:
        raise inputs.no_such_function(request.label, wanted)
    raise InputError(Location(request.label), "there is nothing to allocate, and so to export")


def _as_spill(problems: Sequence[Problem], options: Options) -> str:
    from minspill.frontends.generic.printer import format_functions
    from minspill.ir.program.function import Function

    for problem in problems:
        if not isinstance(problem, Function):
            raise _has_no_form(problem, "spill")
    return format_functions(kind_of(each).prepare(each, options) for each in problems)


def _as_col(problem: Problem, options: Options) -> str:
    from minspill.frontends.graph.dimacs import write_col
    from minspill.ir.graph.graph import ConflictGraph
    from minspill.ir.graph.interference import interference_graph
    from minspill.ir.program.function import Function

    prepare = kind_of(problem).prepare
    if isinstance(problem, Function):
        return write_col(interference_graph(prepare(problem, options)))
    if not isinstance(problem, ConflictGraph):
        raise _has_no_form(problem, "col")
    has_registers = problem.registers or options.registers is not None
    return write_col(prepare(problem, options) if has_registers else problem)


def _has_no_form(problem: Problem, form: str) -> InputError:
    cause = f".{form} cannot hold the kind of problem that {problem.name} is; try mps, lp or smt2"
    return InputError(problem.location, cause)
