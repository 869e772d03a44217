"""How long a search may go on, and how it says what it is doing."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import TypeVar

T = TypeVar("T")


class OutOfTime(Exception):
    """The budget ran out in work that has no partial result."""


@dataclass(frozen=True)
class Budget:
    deadline: float  # on the clock of `time.monotonic`
    interrupted: Callable[[], bool] = lambda: False
    progress: Callable[[str], None] = lambda _: None

    @staticmethod
    def of(seconds: float) -> "Budget":
        return Budget(time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted() else max(0.0, self.deadline - time.monotonic())

    def share(self, fraction: float) -> "Budget":
        """A part of the time that is left."""
        return replace(self, deadline=time.monotonic() + self.remaining * fraction)

    def require_time(self) -> None:
        if not self.remaining:
            raise OutOfTime

    def supervise(self, search: Callable[[], T], stop: Callable[[], object]) -> T:
        """Run native code on another thread, so that this one can hear Ctrl-C and `stop` it."""
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(search)
            try:
                while not wait([future], timeout=0.05).done:
                    if not self.remaining:
                        stop()
            finally:
                while not future.done():  # an exception is on its way out
                    stop()
                    wait([future], timeout=0.01)
            return future.result()
