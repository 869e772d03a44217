"""What a batch asks of the processes or machines that do its work."""

import heapq
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from minspill.batch.tasks import Listener


class Job(NamedTuple):
    work: Callable[[Listener], Any]  # picklable
    finished: Callable[[Any], None]
    stand_in: Callable[[Exception], Any]  # makes what is passed to `finished` after a crash


class Workers(ABC):
    """Runs jobs, the most urgent first. Their callbacks run here, and may submit more."""

    def __init__(self, size: int, listener: Listener) -> None:
        self.size = size  # how many jobs may be under way
        self._listener = listener
        self._waiting: list[tuple[float, int, Job]] = []
        self._arrivals = itertools.count()

    def submit(self, job: Job, urgency: float) -> None:
        heapq.heappush(self._waiting, (-urgency, next(self._arrivals), job))

    def run(self) -> None:
        """Until all is done, or, once interrupted, until the jobs under way have wound up."""
        while (self._waiting or self._under_way()) and not self._listener.interrupted():
            while self._waiting and self._under_way() < self.size:
                self._start(heapq.heappop(self._waiting)[-1])
            self._receive()
        self._wind_up()
        while self._under_way():
            self._receive()

    @abstractmethod
    def _under_way(self) -> int: ...

    @abstractmethod
    def _start(self, job: Job) -> None: ...

    @abstractmethod
    def _receive(self) -> None:
        """Wait a moment, and finish the jobs that are done."""

    @abstractmethod
    def _wind_up(self) -> None:
        """Ask the jobs under way for their best answers so far."""

    @abstractmethod
    def close(self) -> None: ...
