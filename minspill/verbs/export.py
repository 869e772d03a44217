"""A problem, or its exact model, in a form that other tools read."""

from minspill import inputs
from minspill.batch.tasks import Request, origin_of
from minspill.ir.errors import InputError, Location
from minspill.models import export as model_text
from minspill.solver.budget import Budget
from minspill.solver.kinds import kind_of

_MODEL_WRITERS = {"mps": model_text.mps, "lp": model_text.lp, "smt2": model_text.smt2}
FORMS = (*_MODEL_WRITERS,)


def exported(request: Request, form: str) -> str:
    """Raises `OutOfTime` if the model cannot be built within the time limit."""
    if form not in FORMS:
        raise InputError(Location("--as"), f"must be one of {', '.join(FORMS)}")
    options, where = request.options, Location(request.label)
    budget = Budget.of(options.time_limit)
    source = origin_of(request).source
    if source.refusals:
        raise source.refusals[0].error
    if not source.problems and options.function is not None:
        raise inputs.no_such_function(request.label, options.function)
    problems = [kind_of(each).prepare(each, options) for each in source.problems]
    if len(problems) != 1:
        raise InputError(where, f"{form} holds one function, but here are {len(problems)}")
    return _MODEL_WRITERS[form](kind_of(problems[0]).exact_model(problems[0], options, budget))
