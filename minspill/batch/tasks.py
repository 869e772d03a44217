"""The two steps of a batch: reading a file into tasks, and doing one task."""

import os
import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from minspill import inputs
from minspill.frontends.target import Diagnostic, Solved, Source, Target
from minspill.ir.errors import Location
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.results import Failure, R
from minspill.solver.budget import Budget
from minspill.solver.kind import Summary
from minspill.solver.kinds import kind_of

T = TypeVar("T")


class Listener(NamedTuple):
    """How work hears that it should stop, and says how far it is."""

    interrupted: Callable[[], bool]
    progress: Callable[[str], None]


class Parcel(Generic[T]):
    """A large object that stays pickled while it is only being passed on."""

    def __init__(self, content: T) -> None:
        self._content: T | None = content
        self._pickled: bytes | None = None

    def open(self) -> T:
        content: T = pickle.loads(self.pickled) if self._content is None else self._content
        return content

    @property
    def pickled(self) -> bytes:
        self._pickled = self._pickled or pickle.dumps(self._content, pickle.HIGHEST_PROTOCOL)
        return self._pickled

    def __getstate__(self) -> dict[str, Any]:
        return {"_content": None, "_pickled": self.pickled}


@dataclass(frozen=True)
class Request:
    """One file, or one problem built in code, with the options to solve it under."""

    subject: Path | Problem
    options: Options
    given: Any = None  # what the verb was told about this file

    @property
    def label(self) -> str:
        return str(self.subject) if isinstance(self.subject, Path) else self.subject.location.file


@dataclass
class Origin:
    """The file that a problem came from. Its private syntax never leaves the process."""

    label: str
    target_name: str | None
    options: Options
    assumptions: tuple[str, ...]
    _source: Source[Any] | None
    _identity: bytes = field(default_factory=lambda: os.urandom(16))
    # A worker gets a new copy with each task, and should not read the file again for each.
    _last_read: ClassVar[dict[bytes, Source[Any]]] = {}

    @property
    def target(self) -> Target[Any] | None:
        return inputs.entry_named(self.target_name).load() if self.target_name else None

    @property
    def source(self) -> Source[Any]:
        if self._source is None:
            entry = inputs.entry_named(str(self.target_name))
            self._source = self._last_read.get(self._identity) or inputs.read(
                entry, Path(self.label), self.options
            )
            Origin._last_read = {self._identity: self._source}
        return self._source

    def summary(self, problem: Problem, answer: Any) -> Summary:
        """With the figures that only the target knows."""
        summary, target = kind_of(problem).summarize(problem, answer), self.target
        if target is None or type(target).figures is Target.figures:  # spares reading the file
            return summary
        figures = target.figures(self.source, Solved(problem, answer), self.options)
        return replace(summary, figures={**summary.figures, **figures})

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_source": None}


@dataclass(frozen=True)
class Task:
    origin: Origin
    name: str
    problem: Parcel[Problem]  # not yet prepared
    reading_seconds: float  # its share of the time that its file took
    brief: Any = None
    key: str = ""  # in the journal, if there is one
    saved: bytes | None = None  # what the journal holds under that key


@dataclass(frozen=True)
class Reading:
    origin: Origin | None = None  # None if the file could not be read
    tasks: list[Task] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    warnings: tuple[Diagnostic, ...] = ()


class Verb(ABC, Generic[R]):
    """Picklable, since it goes to the workers with every task."""

    needs_named_function = True  # it is an error if `options.function` names nothing

    @property
    def journal_name(self) -> str | None:
        """Tells its results from those of other verbs. None if they cannot be resumed."""
        return None

    def briefs(self, request: Request, origin: Origin) -> Mapping[str, Any]:
        """What must be worked out for a whole file at once, by the problem's name."""
        return {}

    @abstractmethod
    def do(self, task: Task, budget: Budget) -> R: ...

    @abstractmethod
    def not_done(self, task: Task) -> R:
        """The result of a task that an interruption kept from starting."""


def origin_of(request: Request) -> Origin:
    subject, options = request.subject, request.options
    if not isinstance(subject, Path):
        return Origin(request.label, None, options, (), Source((subject,), None))
    entry = inputs.entry_for(subject, options)
    source = inputs.read(entry, subject, options)
    return Origin(request.label, entry.name, options, source.assumptions, source)


def read(verb: Verb[R], request: Request, keyed: bool, listener: Listener) -> Reading:
    label = request.label
    if listener.interrupted():
        return Reading()
    listener.progress(f"reading {label}")
    try:
        started = time.monotonic()
        origin = origin_of(request)
        source = origin.source
        share = (time.monotonic() - started) / max(1, len(source.problems))
        briefs = verb.briefs(request, origin)
        tasks = [
            Task(origin, p.name, Parcel(p), share, briefs.get(p.name)) for p in source.problems
        ]
        if keyed:
            tasks = _with_keys(tasks, verb, request)
    except Exception as error:
        return Reading(failures=[Failure(label, None, error)])
    return Reading(
        origin,
        tasks,
        [Failure(label, refusal.name, refusal.error) for refusal in source.refusals],
        (*source.warnings, *_too_many_registers(source, request)),
    )


def _too_many_registers(source: Source[Any], request: Request) -> tuple[Diagnostic, ...]:
    """Or a sweep would seem to show that more registers do not help."""
    if not (asked := request.options.registers):
        return ()
    from minspill.ir.program.function import Function  # slow to load, and most runs never ask

    functions = (each for each in source.problems if isinstance(each, Function))
    most = max((len(c.registers) for f in functions for c in f.machine.classes), default=None)
    if most is None or asked <= most:
        return ()
    message = f"--registers adds none: no class has more than {most}, so any more count as {most}"
    return (Diagnostic(Location(request.label), message),)


def _with_keys(tasks: list[Task], verb: Verb[R], request: Request) -> list[Task]:
    from minspill.batch.journal import circumstances, digest  # few runs have a journal

    shared = circumstances(request.label, request.options, verb.journal_name, request.given)
    return [replace(task, key=digest(shared, task.problem.open())) for task in tasks]


def do(verb: Verb[R], task: Task, listener: Listener) -> R | Failure:
    if listener.interrupted():
        return verb.not_done(task)
    listener.progress(task.name)
    budget = Budget(
        time.monotonic() + task.origin.options.time_limit - task.reading_seconds,
        listener.interrupted,
        lambda message: listener.progress(f"{task.name}: {message}"),
    )
    try:
        return verb.do(task, budget)
    except Exception as error:
        return Failure(task.origin.label, task.name, error)
