"""Sends the runner's tasks through a Dask client or a `concurrent.futures` executor.

`_perform` and `_Abandoned` are pickled by name. They must keep their names, so that a worker with another release can
load a task and refuse it with a clear message.
"""

import concurrent.futures as futures
import contextvars
import functools
import os
import queue
import sys
import tempfile
import threading
import time
from typing import Any, Protocol, Self

from . import _native
from ._errors import Error
from ._values import describe_type

_MAX_ATTEMPTS = 3
"""After this many failures, the task itself is assumed to be at fault, and not its worker."""
_RECOUNT_SECONDS = 2
_DASK_USABLE_SHARE = 0.8
"""Dask pauses a worker whose process takes more than this share of its memory limit, and kills it at 95 %."""


class _DaskClient(Protocol):
    def get_executor(self, **options: Any) -> futures.Executor: ...


ExecutorLike = futures.Executor | _DaskClient


class _Abandoned(threading.Event):
    """A cancellation flag. Without it, a long run that no one waits for would block its worker during the next call.

    A worker in another process gets a copy that is never set. A process pool's worker checks instead whether the folder
    `token` has been deleted, and a Dask task asks its worker.
    """

    def __init__(self, token: str | None = None) -> None:
        super().__init__()
        self._token = token

    def __reduce__(self) -> tuple[type[Self], tuple[str | None]]:
        return type(self), (self._token,)

    def has_happened(self) -> bool:
        return self.is_set() or (not os.path.exists(self._token) if self._token else _is_cancelled_in_dask())


def _is_cancelled_in_dask() -> bool:
    """Dask cannot stop a running thread. It only marks the task as cancelled."""
    try:
        worker = sys.modules["distributed"].get_worker()
        return bool(worker.state.tasks[worker.get_current_task()].state == "cancelled")
    except (AttributeError, KeyError, ValueError):
        return False


@functools.cache
def _memory_before_first_task(worker: Any) -> int:
    """Later measurements would include the runs of other tasks, for which the native runner already allows."""
    return int(worker.monitor.get_process_memory())


def _dask_worker_limit() -> int | None:
    """The bytes that a Dask worker's limit leaves for runs, or None if this is no such worker or it has no limit."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (AttributeError, KeyError, ValueError):
        return None
    limit = worker.memory_manager.memory_limit
    return max(0, int(_DASK_USABLE_SHARE * limit) - _memory_before_first_task(worker)) if limit else None


def _perform(task: bytes, threads: int, backend: str, memory: str | None, abandoned: _Abandoned) -> bytes:
    """Runs one task on a worker."""

    def stop_if_abandoned(*_: object) -> None:
        if abandoned.has_happened():
            raise futures.CancelledError

    machine = _native.Machine(threads, backend, memory, _dask_worker_limit())
    return _native.Runner(machine, observer=stop_if_abandoned).perform(task)


class TaskDispatcher:
    """The executor as the native runner sees it, from a background thread. On exit it cancels the tasks in flight."""

    def __init__(self, executor: Any, threads: int | None, backend: str, memory: str | None) -> None:
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        if not hasattr(executor, "submit"):
            raise TypeError(f"`executor` must be a Dask Client or a futures Executor, not {describe_type(executor)}")
        if isinstance(executor, getattr(futures, "InterpreterPoolExecutor", ())):
            raise TypeError(
                "epigrid cannot be imported in the subinterpreters of an InterpreterPoolExecutor; "
                "a ThreadPoolExecutor is as fast, because runs do not hold the GIL"
            )
        is_local = isinstance(executor, futures.ProcessPoolExecutor | futures.ThreadPoolExecutor)
        self.local_threads = (threads or 1) if is_local else None
        """The threads of a task, if the workers share this machine's memory."""
        self._token = None
        if isinstance(executor, futures.ProcessPoolExecutor):
            self._token = tempfile.TemporaryDirectory(prefix="epigrid-")
            # Make the pool fork its workers now, so that they do not inherit the lock on the results folder.
            executor.submit(int)
        self._executor: futures.Executor = executor
        # The context carries the caller's `dask.annotate` settings to the background thread.
        self._context = contextvars.copy_context()
        self._abandoned = _Abandoned(self._token.name if self._token else None)
        # An executor has a slot for each core, so a task takes one thread.
        self._arguments = (threads or 1, backend, memory, self._abandoned)
        self._in_flight: dict[futures.Future[bytes], tuple[bytes, int]] = {}
        """Each task in flight, and the number of its attempt."""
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
        self._in_flight[future] = (task, attempt)
        future.add_done_callback(self._done.put)

    def receive(self, timeout: float) -> bytes | None:
        """Returns the next reply, or None on a timeout. A failure is raised only after the replies already received."""
        while True:
            try:
                future = self._done.get(timeout=0 if self._failure else timeout)
            except queue.Empty:
                if self._failure:
                    raise self._failure from self._failure.__cause__
                return None
            task, attempt = self._in_flight.pop(future)
            try:
                return future.result()
            except BaseException as error:
                is_final = isinstance(error, Error | futures.BrokenExecutor) or not isinstance(error, Exception)
                if is_final or attempt == _MAX_ATTEMPTS:
                    self._failure = self._failure or error
                self.submit(task, attempt + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        if self._token:
            self._token.cleanup()
        for future in list(self._in_flight):
            future.cancel()


def _count_slots(executor: Any) -> int:
    """Executors have no public way to report their size. If it cannot be found, assume this machine's core count."""
    if (client := getattr(executor, "_client", None)) is not None and hasattr(client, "nthreads"):
        return sum(client.nthreads().values())
    return int(getattr(executor, "_max_workers", None) or os.cpu_count() or 1)
