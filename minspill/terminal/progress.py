"""A line on stderr that shows a long run to be alive. A short run prints nothing."""

import shutil
import sys
import threading
import time
from typing import Self

from minspill.terminal.text import plain

_QUIET_SECONDS = 2.0
_TERMINAL_PERIOD = 0.2
_LOG_PERIOD = 10.0


class Progress:
    def __init__(self) -> None:
        self._message = "starting"
        self._started = time.monotonic()
        self._finished = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def update(self, message: str) -> None:
        self._message = message

    def __enter__(self) -> Self:
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._ticker.join()

    def _tick(self) -> None:
        in_place = sys.stderr.isatty()
        width = shutil.get_terminal_size().columns - 1
        if self._finished.wait(_QUIET_SECONDS):
            return
        while not self._finished.is_set():
            line = f"[{time.monotonic() - self._started:.0f} s] {plain(self._message)}"
            sys.stderr.write(f"\r{line:{width}.{width}}" if in_place else f"{line}\n")
            sys.stderr.flush()
            self._finished.wait(_TERMINAL_PERIOD if in_place else _LOG_PERIOD)
        if in_place:
            sys.stderr.write(f"\r{'':{width}}\r")
