"""Sending the runner's tasks through a Dask client or a `concurrent.futures` executor."""

import concurrent.futures as futures
import contextvars
import os
import queue
import sys
import tempfile
import threading
import time
from typing import Any, Protocol, Self

from . import _native
from ._errors import Error
from ._values import describe

_TRIES = 3
"""How often a task is sent before its failure is taken to be its own, and not its worker's."""
_RECOUNT_SECONDS = 2


class _DaskClient(Protocol):
    def get_executor(self, **options: Any) -> futures.Executor: ...


ExecutorLike = futures.Executor | _DaskClient


class _Abandoned(threading.Event):
    """Tells tasks that no one waits for them any more. A run can be long, and would keep its worker from the next call.

    Another process gets a copy that is never set. It looks instead for `token`, a folder that lasts while a process
    pool's tasks are wanted, or asks its Dask worker.
    """

    def __init__(self, token: str | None = None) -> None:
        super().__init__()
        self._token = token

    def __reduce__(self) -> tuple[type[Self], tuple[str | None]]:
        return type(self), (self._token,)

    def has_happened(self) -> bool:
        return self.is_set() or (not os.path.exists(self._token) if self._token else _is_cancelled_in_dask())


def _is_cancelled_in_dask() -> bool:
    """Dask cannot stop a thread, and only marks its task."""
    try:
        worker = sys.modules["distributed"].get_worker()
        return bool(worker.state.tasks[worker.get_current_task()].state == "cancelled")
    except (AttributeError, KeyError, ValueError):
        return False


def _perform(task: bytes, threads: int, backend: str, memory: str | None, abandoned: _Abandoned) -> bytes:
    """What a worker calls."""

    def stop_if_abandoned(*_: object) -> None:
        if abandoned.has_happened():
            raise futures.CancelledError

    return _native.Runner(_native.Machine(threads, backend, memory), observer=stop_if_abandoned).perform(task)


class Dispatch:
    """What the runner calls, from a thread of its own. Leaving it cancels the tasks that are still out."""

    def __init__(self, executor: Any, threads: int | None, backend: str, memory: str | None) -> None:
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        if not hasattr(executor, "submit"):
            raise TypeError(f"`executor` must be a Dask Client or a futures Executor, not {describe(executor)}")
        self._token = None
        if isinstance(executor, futures.ProcessPoolExecutor):
            self._token = tempfile.TemporaryDirectory(prefix="epigrid-")
            # It may fork its workers now, before there is a lock on a folder for them to inherit.
            executor.submit(int)
        self._executor: futures.Executor = executor
        # The caller's `dask.annotate` is in here.
        self._context = contextvars.copy_context()
        self._abandoned = _Abandoned(self._token.name if self._token else None)
        # An executor has a slot for each core, so a task takes one thread.
        self._arguments = (threads or 1, backend, memory, self._abandoned)
        self._out: dict[futures.Future[bytes], tuple[bytes, int]] = {}
        """Each task that is out, and which try that is."""
        self._done: queue.SimpleQueue[futures.Future[bytes]] = queue.SimpleQueue()
        self._failure: BaseException | None = None
        self._slots, self._recount_at = 0, 0.0

    def slots(self) -> int:
        if time.monotonic() >= self._recount_at and not self._failure:
            self._slots, self._recount_at = _count_slots(self._executor), time.monotonic() + _RECOUNT_SECONDS
        return self._slots

    def submit(self, task: bytes, attempt: int = 1) -> None:
        if self._failure:
            return
        try:
            future = self._context.run(lambda: self._executor.submit(_perform, task, *self._arguments))
        except Exception as error:
            self._failure = error
            return
        self._out[future] = (task, attempt)
        future.add_done_callback(self._done.put)

    def receive(self, patience: float) -> bytes | None:
        """After a failure the replies that had come are still handed over, and only then is it raised."""
        while True:
            try:
                future = self._done.get(timeout=0 if self._failure else patience)
            except queue.Empty:
                if self._failure:
                    raise self._failure from self._failure.__cause__
                return None
            task, attempt = self._out.pop(future)
            try:
                return future.result()
            except BaseException as error:
                is_final = isinstance(error, Error | futures.BrokenExecutor) or not isinstance(error, Exception)
                if is_final or attempt == _TRIES:
                    self._failure = self._failure or error
                self.submit(task, attempt + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        if self._token:
            self._token.cleanup()
        for future in list(self._out):
            future.cancel()


def _count_slots(executor: Any) -> int:
    """No public interface tells this of every executor. One that hides it is taken to be as large as this machine."""
    if (client := getattr(executor, "_client", None)) is not None and hasattr(client, "nthreads"):
        return sum(client.nthreads().values())
    return int(getattr(executor, "_max_workers", None) or os.cpu_count() or 1)
