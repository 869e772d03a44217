"""Worker processes. Unlike the standard pools, this one outlives a crash and passes on Ctrl-C."""

import gc
import multiprocessing
import os
import pickle
import queue
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import cast

from minspill.batch.tasks import Listener
from minspill.batch.workers import Job, Workers
from minspill.ir.errors import InternalError

_STOP = b"stop"
_POLL_SECONDS = 0.05


class Pool(Workers):
    def __init__(self, size: int, listener: Listener) -> None:
        super().__init__(size, listener)
        self._workers: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, Job] = {}  # the longest under way first
        self._latest: dict[Connection, str] = {}

    def _under_way(self) -> int:
        return len(self._busy)

    def _wind_up(self) -> None:
        for pipe in self._busy:
            _send(pipe, _STOP)

    def close(self) -> None:
        for pipe in list(self._workers):
            self._dismiss(pipe)

    def _start(self, job: Job) -> None:
        message = pickle.dumps(job.work, pickle.HIGHEST_PROTOCOL)
        pipe = (
            next((pipe for pipe in self._workers if pipe not in self._busy), None) or self._hire()
        )
        self._busy[pipe] = job
        _send(pipe, message)

    def _hire(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, gc.get_threshold()), daemon=True)
        with _deaf_to_interrupts():  # inherited, so that Ctrl-C cannot kill a starting worker
            process.start()
        theirs.close()
        self._workers[ours] = process
        return ours

    def _receive(self) -> None:
        for pipe in cast(list[Connection], wait(self._busy, _POLL_SECONDS)):
            try:
                final, content = pipe.recv()
            except (EOFError, OSError):
                self._workers[pipe].join()
                error = InternalError(f"a worker died with exit code {self._dismiss(pipe)}")
                final, content = True, self._busy[pipe].stand_in(error)
            if final:
                self._latest.pop(pipe, None)
                self._busy.pop(pipe).finished(content)
            else:
                self._latest[pipe] = content
        if messages := [self._latest[pipe] for pipe in self._busy if pipe in self._latest]:
            self._listener.progress(messages[0])

    def _dismiss(self, pipe: Connection) -> int | None:
        process = self._workers.pop(pipe)
        pipe.close()
        process.kill()
        process.join()
        return process.exitcode


def _send(pipe: Connection, message: bytes) -> None:
    with suppress(OSError):  # a dead worker is noticed when its pipe is read
        pipe.send_bytes(message)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    on_main = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN) if on_main else None
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGINT, previous)


def _serve(pipe: Connection, gc_thresholds: tuple[int, int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(*gc_thresholds)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    stop = threading.Event()
    threading.Thread(target=_listen, args=(pipe, inbox, stop), daemon=True).start()
    listener = Listener(stop.is_set, lambda message: pipe.send((False, message)))
    while True:
        pipe.send((True, pickle.loads(inbox.get())(listener)))


def _listen(pipe: Connection, inbox: queue.SimpleQueue[bytes], stop: threading.Event) -> None:
    with suppress(EOFError, OSError):
        while True:
            message = pipe.recv_bytes()
            if message == _STOP:
                stop.set()
            else:
                inbox.put(message)
    os._exit(0)  # the parent is gone, so nobody wants the work under way
