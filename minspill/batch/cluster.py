"""The workers of a Dask cluster. They see the same files, by the same paths, as this process."""

import os
import pickle
import queue
import threading
import uuid
from importlib.metadata import version
from pathlib import Path

from distributed import Client, Event, Future, get_client

from minspill.batch.tasks import Listener
from minspill.batch.workers import Job, Workers
from minspill.exit_code import one_line
from minspill.ir.errors import InputError, InternalError, Location

_OPTION = Location("--cluster")
_POLL_SECONDS = 0.2
_JOBS_PER_THREAD = 2  # so that a worker has its next job before it finishes one


class Cluster(Workers):
    def __init__(self, address: str, listener: Listener) -> None:
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(_OPTION, f"no Dask scheduler at {address}: {error}") from None
        super().__init__(_JOBS_PER_THREAD, listener)
        self._stop = Event(f"minspill-{uuid.uuid4()}", self._client)
        self._busy: dict[Future[bytes], Job] = {}
        self._done: queue.SimpleQueue[Future[bytes]] = queue.SimpleQueue()
        # Dask blames a dead worker on every job that it held, so each is tried again, alone.
        self._suspects: list[Job] = []
        self._on_trial: Job | None = None
        self._resize()

    def run(self) -> None:
        super().run()
        while self._suspects and not self._listener.interrupted():
            self._on_trial = self._suspects.pop()
            self._start(self._on_trial)
            super().run()

    def _resize(self) -> None:
        """Workers may come and go."""
        threads = sum(self._client.nthreads().values())
        self.size = _JOBS_PER_THREAD * max(1, threads)
        self._listener.progress(f"{threads} threads of the cluster are at work")

    def _under_way(self) -> int:
        return len(self._busy)

    def _start(self, job: Job) -> None:
        # As bytes, since Dask would look for tasks of its own inside a problem's tuples.
        work = pickle.dumps(job.work, pickle.HIGHEST_PROTOCOL)
        context = (str(Path.cwd()), version("minspill"), self._stop.name)
        future = self._client.submit(_work_on, work, *context, pure=False)
        self._busy[future] = job
        future.add_done_callback(self._done.put)

    def _receive(self) -> None:
        try:
            future = self._done.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            if self._client.status != "running":
                raise InputError(_OPTION, "the connection to the scheduler was lost") from None
            self._resize()
            return
        job = self._busy.pop(future)
        try:
            outcome = pickle.loads(future.result())
        except InputError:
            raise  # every job would meet it
        except Exception as error:
            if job is not self._on_trial:
                self._suspects.append(job)
                return
            outcome = job.stand_in(InternalError(f"the cluster lost it: {one_line(error)}"))
        job.finished(outcome)

    def _wind_up(self) -> None:
        if self._busy and self._client.nthreads():
            self._stop.set()
        else:
            self._busy.clear()  # with no worker, they would never end

    def close(self) -> None:
        if self._busy and self._client.status == "running":
            self._stop.set()
        self._client.close()


def _work_on(work: bytes, directory: str, release: str, stop_name: str) -> bytes:
    if version("minspill") != release:
        raise InputError(_OPTION, f"a worker has minspill {version('minspill')}, not {release}")
    try:
        os.chdir(directory)
    except OSError:
        raise InputError(_OPTION, f"a worker cannot see {directory}; share the files") from None
    asked, stop, over = Event(stop_name, get_client()), threading.Event(), threading.Event()

    def watch() -> None:
        while not over.wait(_POLL_SECONDS):
            if asked.is_set():
                stop.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        outcome = pickle.loads(work)(Listener(stop.is_set, lambda _: None))
    finally:
        over.set()
    return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)
