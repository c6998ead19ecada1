"""A progress bar in terminals and notebooks."""

import os
import sys
import time
import warnings
from typing import Any, Self

_UNASKED_DELAY = 0.5
"""Unless it was asked for, work that is over in this many seconds gets no bar."""


class Progress:
    """Observes a runner. `wanted` is None for a bar just where someone can see it."""

    def __init__(self, wanted: bool | None) -> None:
        self._wanted = _is_watched() if wanted is None else wanted
        self._from = time.monotonic() + (0 if wanted else _UNASKED_DELAY)
        self._stage = ""
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not self._wanted or time.monotonic() < self._from:
            return
        if stage != self._stage:
            self.__exit__()
            self._stage, self._bar = stage, _new_bar(desc=stage, initial=done, total=total)
        # With adaptive replicas the total grows.
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def _new_bar(**options: Any) -> Any:
    with warnings.catch_warnings():
        # In a notebook without widgets it warns, and then draws a bar of text, which does as well.
        warnings.simplefilter("ignore")
        from tqdm.auto import tqdm
    # In a terminal that gives its size as 0, it would draw nothing.
    size = {"ncols": 80, "nrows": 24} if _lacks_size() else {"dynamic_ncols": True}
    return tqdm(unit=" runs", leave=False, miniters=0, **size, **options)


def _lacks_size() -> bool:
    try:
        return 0 in os.get_terminal_size(sys.stderr.fileno())
    except (AttributeError, OSError, ValueError):
        return False
