"""Sets up the native runner with a progress bar and an optional executor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from . import _native
from ._progress import Progress

if TYPE_CHECKING:
    from ._executor import ExecutorLike


@contextmanager
def open_runner(
    *,
    threads: int | None = None,
    executor: ExecutorLike | None = None,
    backend: str = "auto",
    memory: str | None = None,
    force: bool = False,
    progress: bool | None = None,
) -> Iterator[_native.Runner]:
    machine = _native.Machine(threads, backend, memory)
    with ExitStack() as stack:
        dispatcher = None
        if executor is not None:
            from ._executor import TaskDispatcher

            dispatcher = stack.enter_context(TaskDispatcher(executor, threads, backend, memory))
        observer = stack.enter_context(Progress(progress))
        yield _native.Runner(machine, force=force, dispatcher=dispatcher, observer=observer)
