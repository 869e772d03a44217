"""Re-verify a saved result from its input. Nothing here needs OR-Tools."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from minspill.batch.tasks import Origin, Request, Task, Verb
from minspill.ir.errors import InternalError, Rejected
from minspill.ir.options import Options
from minspill.result_json import certificate_hash_of, hash_of
from minspill.results import Result, Verification
from minspill.solver import prove
from minspill.solver.budget import Budget
from minspill.solver.kind import Kind, Summary
from minspill.solver.kinds import kind_of

_RESTS_ON = {"z3": "z3's word", "solver": "the solver's word", "none": "the solver's word"}


class Check(Verb[Verification]):
    """A request is given its saved results, by name."""

    needs_named_function = False  # that is a fault in the result

    def briefs(self, request: Request, origin: Origin) -> Mapping[str, Result]:
        saved: Mapping[str, Result] = request.given
        return saved

    def do(self, task: Task, budget: Budget) -> Verification:
        label, options = task.origin.label, task.origin.options
        if task.brief is None:
            return Verification(input=label, name=task.name, unverified=("it has no result",))
        raw = task.problem.open()
        kind = kind_of(raw)
        audit = _Audit(kind, kind.prepare(raw, options), task.brief, task.origin, budget)
        faults = []
        try:
            audit.run()
        except Rejected as fault:
            faults.append(str(fault))
        return Verification(
            input=label,
            name=task.name,
            options=" ".join(_flags(options)),
            verified=tuple(audit.verified),
            unverified=tuple(audit.unverified),
            faults=tuple(faults),
        )

    def not_done(self, task: Task) -> Verification:
        unverified = ("anything: the check was interrupted",)
        return Verification(input=task.origin.label, name=task.name, unverified=unverified)


@dataclass
class _Audit:
    kind: Kind[Any, Any]
    problem: Any
    claim: Result
    origin: Origin
    budget: Budget
    verified: list[str] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)

    @property
    def options(self) -> Options:
        return self.origin.options

    def run(self) -> None:
        """Raises `Rejected` at the first fault."""
        claim = self.claim
        assert claim.encoding
        problem_hash, allocation, certificate_hash = claim.encoding
        _require_coherent(claim, allocated=allocation is not None)
        if claim.status == "unknown":
            self.unverified.append("it has no allocation, and no proof that there is none")
            if claim.lower_bound is None:
                return
        if problem_hash != hash_of(self.problem):
            raise Rejected("wrong input", "this result was made for another problem or options")
        _require_equal("instruction count", claim.instructions, self.kind.size(self.problem))
        self._answer(allocation)
        if claim.status == "infeasible":
            self._infeasibility()
        elif claim.lower_bound is None:
            self.unverified.append("optimality, which is not claimed")
        else:
            self._bound(claim.lower_bound)
        if claim.certificate and certificate_hash not in (
            None,
            certificate_hash_of(claim.certificate),
        ):
            raise Rejected("altered certificate", "it is not the one that was saved")

    def _answer(self, allocation: Any) -> None:
        claim, summary = self.claim, Summary()
        if allocation is not None:
            answer = self.kind.decode(self.problem, allocation)
            cost = self.kind.checked_cost(self.problem, answer, self.options)
            self.verified.append("the allocation is valid")
            _require_equal("cost", claim.cost, cost)
            self.verified.append(f"it costs {cost}")
            summary = self.origin.summary(self.problem, answer)
            self.problem = self.kind.in_force(self.problem, answer)
        if sorted(claim.spilled) != sorted(summary.spilled):
            raise Rejected("wrong spilled list", "it is not what the allocation spills")
        if claim.assignment != summary.assignment:
            raise Rejected("wrong assignment", "it is not what the allocation assigns")
        for name in claim.figures:
            _require_equal(f"figure for {name}", claim.figures[name], summary.figures.get(name))

    def _infeasibility(self) -> None:
        certificate = self.claim.certificate
        counted = self.kind.overfull(self.problem, self.options)
        if counted:
            self.verified.append("counting shows that there is no allocation")
        elif certificate and (
            counted := self.kind.refutes(self.problem, certificate, self.options)
        ):
            self.verified.append("the certificate shows that there is no allocation")
        elif self.claim.proof == "certificate":
            raise Rejected("wrong proof", "counting does not show that there is no allocation")
        doubt = f"infeasibility rests on {_RESTS_ON.get(self.claim.proof)}"
        self._second_opinion(None, None if counted else doubt)

    def _bound(self, bound: int) -> None:
        claim, certificate = self.claim, self.claim.certificate
        if certificate is None:
            if claim.proof == "certificate":
                raise Rejected("wrong proof", "the result has no certificate")
            doubt = (
                f"the bound of {bound} has no certificate, and rests on {_RESTS_ON[claim.proof]}"
            )
            self._second_opinion(bound, doubt)
            return
        proved = self.kind.verify_certificate(self.problem, certificate, self.options)
        if proved is None:
            doubt = f"the bound of {bound} rests on the model {certificate.model}, unknown here"
            self._second_opinion(bound, doubt)
            return
        if claim.cost is not None and proved > claim.cost:
            raise InternalError(f"a checked answer costs {claim.cost}, below a bound of {proved}")
        if proved > bound or (proved < bound and claim.proof == "certificate"):
            raise Rejected("wrong bound", f"the certificate proves {proved}, not {bound}")
        self.verified.append(f"the certificate proves that nothing costs less than {proved}")
        doubt = f"the bound from {proved} up to {bound} rests on {_RESTS_ON.get(claim.proof)}"
        self._second_opinion(bound, doubt if proved < bound else None)

    def _second_opinion(self, bound: int | None, doubt: str | None) -> None:
        """Ask z3, if that was requested. `doubt` is what stays unverified without it."""
        if not self.options.prove:
            if doubt:
                self.unverified.append(f"{doubt}; try --prove z3")
            return
        proved, found = prove.nothing_below(
            self.kind, self.problem, bound, self.claim.certificate, self.options, self.budget
        )
        if proved:
            what = "there is no allocation" if bound is None else f"nothing costs less than {bound}"
            self.verified.append(f"z3 shows that {what}")
        elif found is None:
            self.unverified.append(f"{doubt or 'the second proof'}; z3 ran out of time")
        elif doubt:
            fault = "wrong status" if bound is None else "wrong bound"
            raise Rejected(fault, f"z3 found an allocation of cost {found}")
        else:
            raise InternalError(f"z3 found an answer of cost {found} against a valid certificate")


def _flags(options: Options) -> Iterator[str]:
    """A result chooses its own options, so "optimal" may be for other prices than one expects."""
    plain = Options()
    for name in ("minimize", "registers", "frequencies", "move_cost"):
        if (value := getattr(options, name)) != getattr(plain, name):
            yield f"--{name.replace('_', '-')} {value}"
    if options.weights:
        yield f"--weights {','.join(str(each) for each in options.weights if each is not None)}"
    yield from (f"--no-{n}" for n in ("split", "remat", "spill") if not getattr(options, n))
    for name, setting in sorted(options.settings.items()):
        flag = f"--{name.replace('_', '-')}"
        for each in setting if isinstance(setting, tuple) else (setting,):
            if each is not False:
                yield flag if each is True else f"{flag} {each}"


def _require_coherent(claim: Result, *, allocated: bool) -> None:
    """The status, cost, bound and proof must tell one story."""
    status, cost, bound = claim.status, claim.cost, claim.lower_bound
    if allocated != (status in ("optimal", "feasible")):
        raise Rejected("wrong status", f"{status}, with {'an' if allocated else 'no'} allocation")
    if allocated != (cost is not None):
        raise Rejected("wrong cost", f"{status}, with {'no' if allocated else 'a'} cost")
    if cost is not None and bound is not None and bound > cost:
        raise Rejected("wrong bound", f"the bound of {bound} is above the cost of {cost}")
    if allocated and (status == "optimal") != (cost == bound):
        raise Rejected("wrong status", f"{status}, with a cost of {cost} and a bound of {bound}")
    if (status in ("optimal", "infeasible")) != (claim.proof != "none"):
        raise Rejected("wrong proof", f"{status}, with the proof {claim.proof!r}")


def _require_equal(what: str, claimed: object, actual: object) -> None:
    if claimed != actual:
        raise Rejected(f"wrong {what}", f"the result says {claimed}, but it is {actual}")
