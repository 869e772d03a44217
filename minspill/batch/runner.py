"""Does every task of some requests, and reports in their order however the work was shared."""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic

from minspill import inputs
from minspill.batch import tasks
from minspill.batch.tasks import Listener, Origin, Reading, Request, Task, Verb
from minspill.batch.workers import Job, Workers
from minspill.collector import rare_collections
from minspill.ir.errors import InputError, Location
from minspill.results import Failure, R, Report, Result

_TASKS_READ_AHEAD = 100  # for each worker: enough to start the largest early, in bounded memory

_Position = tuple[int, int]  # of a request, and of a task within it


@dataclass(frozen=True, kw_only=True)
class Control:
    """How a run is carried out. None of it changes an answer that finishes."""

    jobs: int = 1
    cluster: str | None = None  # the address of a Dask scheduler, whose workers replace `jobs`
    resume: str | os.PathLike[str] | None = None  # keeps each result, and spares those it has
    keep_going: bool = False  # list failures in the report, instead of raising the first
    interrupted: Callable[[], bool] = lambda: False  # once true, the best answers so far return
    progress: Callable[[str], None] = lambda _: None
    keep_answers: bool = True  # `Result.problem` and `answer`, which are slow to leave a worker
    encode: bool = False  # make `Result.encoding` along the way, so that workers share the cost


class Batch(Generic[R]):
    def __init__(self, verb: Verb[R], requests: Sequence[Request], control: Control) -> None:
        self._verb = verb
        self._requests = requests
        self._control = control
        self._listener = Listener(control.interrupted, self._progress)
        self._readings: dict[int, Reading] = {}  # without their tasks
        self._pending: dict[_Position, Task] = {}
        self._outcomes: dict[_Position, R | Failure] = {}
        self._reads_begun = 0
        self._journal = None
        if control.resume is not None:
            from minspill.batch.journal import Journal  # few runs have one

            if verb.journal_name is None:
                raise InputError(Location("--resume"), "this kind of run cannot be resumed")
            self._journal = Journal(Path(control.resume))
        self.only_origin: Origin | None = None  # kept when there is a single request

    @rare_collections()
    def run(self) -> Report[R]:
        try:
            if self._control.cluster is not None:
                self._run_in(_cluster(self._control.cluster, self._listener))
            elif self._control.jobs > 1:
                from minspill.batch.pool import Pool  # multiprocessing is slow to import

                self._run_in(Pool(self._control.jobs, self._listener))
            else:
                for number in range(len(self._requests)):
                    self._do_here(self._read_here(number))
        except KeyboardInterrupt:
            if not self._control.interrupted():  # otherwise the user would not wait any longer
                raise
        return self._report()

    def _progress(self, message: str) -> None:
        done = f"{len(self._outcomes)}/{len(self._outcomes) + len(self._pending)} done"
        if unread := len(self._requests) - len(self._readings):
            done += f", {unread} to read"
        self._control.progress(f"{done}; {message}")

    def _reader(self, number: int) -> Callable[[Listener], Reading]:
        self._reads_begun += 1
        return partial(tasks.read, self._verb, self._requests[number], self._journal is not None)

    def _read_here(self, number: int) -> list[_Position]:
        return self._have_read(number, self._reader(number)(self._listener))

    def _do_here(self, positions: Sequence[_Position]) -> None:
        for position in positions:
            self._have_done(position, tasks.do(self._verb, self._pending[position], self._listener))

    def _have_read(self, number: int, reading: Reading) -> list[_Position]:
        self._readings[number] = replace(reading, origin=None, tasks=[])
        if len(self._requests) == 1:
            self.only_origin = reading.origin
        for failure in reading.failures:
            self._tolerate(failure)
        for index, task in enumerate(reading.tasks):
            saved = self._journal.take(task.key) if self._journal else None
            self._pending[number, index] = replace(task, saved=saved)
        return [(number, index) for index in range(len(reading.tasks))]

    def _have_done(self, position: _Position, outcome: R | Failure) -> None:
        self._outcomes[position] = outcome
        task = self._pending.pop(position)
        if isinstance(outcome, Failure):
            self._tolerate(outcome)
        # An answer that an interruption cut short is not kept.
        elif self._journal and isinstance(outcome, Result) and not self._control.interrupted():
            self._journal.append(task.key, outcome)

    def _tolerate(self, failure: Failure) -> None:
        if not self._control.keep_going:
            raise failure.error

    def _run_in(self, workers: Workers) -> None:
        def submit(positions: Sequence[_Position]) -> None:
            for position in positions:
                task = self._pending[position]
                work = partial(tasks.do, self._verb, task)
                failure = partial(Failure, task.origin.label, task.name)
                job = Job(work, partial(have_done, position), failure)
                workers.submit(job, urgency=len(task.problem.pickled))

        def have_done(position: _Position, outcome: R | Failure) -> None:
            self._have_done(position, outcome)
            read_ahead()

        def have_read(number: int, reading: Reading | Failure) -> None:
            if isinstance(reading, Failure):
                reading = Reading(failures=[reading])
            submit(self._have_read(number, reading))
            read_ahead()

        def read_ahead() -> None:
            while (
                (number := self._reads_begun) < len(self._requests)
                and number - len(self._readings) < workers.size
                and len(self._pending) < _TASKS_READ_AHEAD * workers.size
            ):
                failure = partial(Failure, self._requests[number].label, None)
                job = Job(self._reader(number), partial(have_read, number), failure)
                workers.submit(job, urgency=math.inf)

        with closing(workers):
            if len(self._requests) == 1:
                positions = self._read_here(0)
                alone = len(positions) == 1 and self._control.cluster is None
                (self._do_here if alone else submit)(positions)
            read_ahead()
            workers.run()

    def _report(self) -> Report[R]:
        readings = [self._readings[number] for number in sorted(self._readings)]
        undone = {position: self._verb.not_done(task) for position, task in self._pending.items()}
        everything = undone | self._outcomes
        outcomes = [everything[position] for position in sorted(everything)]
        failures = [failure for reading in readings for failure in reading.failures]
        failures += [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        interrupted = self._control.interrupted()
        if self._verb.needs_named_function and not (outcomes or failures or interrupted):
            failures += self._missing_function()
        # A sweep reads each file many times, and should complain of it once.
        return Report(
            tuple(outcome for outcome in outcomes if not isinstance(outcome, Failure)),
            tuple({str(failure): failure for failure in failures}.values()),
            tuple(dict.fromkeys(warning for reading in readings for warning in reading.warnings)),
            interrupted,
        )

    def _missing_function(self) -> list[Failure]:
        named = [request for request in self._requests if request.options.function is not None]
        if not named:
            return []
        label = named[0].label
        failure = Failure(
            label, None, inputs.no_such_function(label, str(named[0].options.function))
        )
        self._tolerate(failure)
        return [failure]


def _cluster(address: str, listener: Listener) -> Workers:
    try:
        from minspill.batch.cluster import Cluster
    except ImportError:
        cause = 'needs Dask: in the clone, run pip install ".[cluster]"'
        raise InputError(Location("--cluster"), cause) from None
    return Cluster(address, listener)
