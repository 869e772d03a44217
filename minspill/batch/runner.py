"""Does every task of some requests, and reports in their order however the work was shared."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic

from minspill import inputs
from minspill.batch import tasks
from minspill.batch.tasks import Listener, Origin, Reading, Request, Verb
from minspill.results import Failure, R, Report


@dataclass(frozen=True, kw_only=True)
class Control:
    """How a run is carried out. None of it changes an answer that finishes."""

    jobs: int = 1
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
        self._readings: dict[int, Reading] = {}
        self._outcomes: dict[tuple[int, int], R | Failure] = {}
        self._task_count = 0
        self.only_origin: Origin | None = None  # kept when there is a single request

    def run(self) -> Report[R]:
        try:
            if self._control.jobs > 1:
                self._run_in_workers()
            else:
                for number in range(len(self._requests)):
                    self._read_here(number)
                    self._do_here(number)
        except KeyboardInterrupt:
            if not self._control.interrupted():  # otherwise the user would not wait any longer
                raise
        return self._report()

    def _progress(self, message: str) -> None:
        unread = len(self._requests) - len(self._readings)
        done = f"{len(self._outcomes)}/{self._task_count} done" + f", {unread} to read" * (
            unread > 0
        )
        self._control.progress(f"{done}; {message}")

    def _read_here(self, number: int) -> None:
        self._have_read(number, tasks.read(self._verb, self._requests[number], self._listener))

    def _do_here(self, number: int) -> None:
        reading = self._readings[number]
        for position, task in enumerate(reading.tasks):
            self._have_done(number, position, tasks.do(self._verb, task, self._listener))
        self._readings[number] = replace(reading, origin=None, tasks=[])  # free the file

    def _have_read(self, number: int, reading: Reading) -> None:
        self._readings[number] = reading
        self._task_count += len(reading.tasks)
        if len(self._requests) == 1:
            self.only_origin = reading.origin
        for failure in reading.failures:
            self._tolerate(failure)

    def _have_done(self, number: int, position: int, outcome: R | Failure) -> None:
        self._outcomes[number, position] = outcome
        if isinstance(outcome, Failure):
            self._tolerate(outcome)

    def _tolerate(self, failure: Failure) -> None:
        if not self._control.keep_going:
            raise failure.error

    def _run_in_workers(self) -> None:
        from minspill.batch.pool import Job, Pool  # multiprocessing is slow to import

        pool = Pool(self._control.jobs, self._listener)

        def submit_tasks(number: int) -> None:
            for position, task in enumerate(self._readings[number].tasks):
                done = partial(self._have_done, number, position)
                failure = partial(Failure, task.origin.label, task.name)
                job = Job(partial(tasks.do, self._verb, task), done, failure)
                pool.submit(job, urgency=len(task.problem.pickled))

        def have_read(number: int, reading: Reading | Failure) -> None:
            if isinstance(reading, Failure):
                reading = Reading(failures=[reading])
            self._have_read(number, reading)
            submit_tasks(number)

        if len(self._requests) == 1:
            self._read_here(0)
            if self._task_count == 1:
                self._do_here(0)
            submit_tasks(0)
        else:
            for number, request in enumerate(self._requests):
                failure = partial(Failure, request.label, None)
                work = partial(tasks.read, self._verb, request)
                pool.submit(Job(work, partial(have_read, number), failure), urgency=math.inf)
        pool.run()

    def _report(self) -> Report[R]:
        readings = [self._readings[number] for number in sorted(self._readings)]
        for number, reading in self._readings.items():
            for position, task in enumerate(reading.tasks):
                if (number, position) not in self._outcomes:
                    self._outcomes[number, position] = self._verb.not_done(task)
        outcomes = [self._outcomes[key] for key in sorted(self._outcomes)]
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
