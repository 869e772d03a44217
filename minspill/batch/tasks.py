"""The two steps of a batch: reading a file into tasks, and doing one task."""

import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from minspill import inputs
from minspill.frontends.target import Diagnostic, Source, Target
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.results import Failure, R
from minspill.solver.budget import Budget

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

    @property
    def target(self) -> Target[Any] | None:
        return inputs.entry_named(self.target_name).load() if self.target_name else None

    @property
    def source(self) -> Source[Any]:
        if self._source is None:
            entry = inputs.entry_named(str(self.target_name))
            self._source = inputs.read(entry, Path(self.label), self.options)
        return self._source

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_source": None}


@dataclass(frozen=True)
class Task:
    origin: Origin
    name: str
    problem: Parcel[Problem]  # not yet prepared
    reading_seconds: float  # its share of the time that its file took
    brief: Any = None


@dataclass(frozen=True)
class Reading:
    origin: Origin | None = None  # None if the file could not be read
    tasks: list[Task] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    warnings: tuple[Diagnostic, ...] = ()


class Verb(ABC, Generic[R]):
    """Picklable, since it goes to the workers with every task."""

    needs_named_function = True  # it is an error if `options.function` names nothing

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


def read(verb: Verb[R], request: Request, listener: Listener) -> Reading:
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
    except Exception as error:
        return Reading(failures=[Failure(label, None, error)])
    return Reading(
        origin,
        [Task(origin, p.name, Parcel(p), share, briefs.get(p.name)) for p in source.problems],
        [Failure(label, refusal.name, refusal.error) for refusal in source.refusals],
        source.warnings,
    )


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
