"""The native runner, with its progress bar and its executor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from . import _native
from ._progress import Progress

if TYPE_CHECKING:
    from ._executor import ExecutorLike


@contextmanager
def working(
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
        dispatch = None
        if executor is not None:
            from ._executor import Dispatch

            dispatch = stack.enter_context(Dispatch(executor, threads, backend, memory))
        yield _native.Runner(machine, force=force, dispatch=dispatch, observer=stack.enter_context(Progress(progress)))
