"""A progress bar in terminals and notebooks."""

import os
import sys
import time
import warnings
from typing import Any, Self

_AUTO_DELAY = 0.5
"""Work that finishes within this many seconds gets no bar, unless the caller asked for one."""


class Progress:
    """Observes a runner. If `wanted` is None, the bar is shown only in a terminal or a notebook."""

    def __init__(self, wanted: bool | None) -> None:
        self._wanted = _is_interactive() if wanted is None else wanted
        self._show_after = time.monotonic() + (0 if wanted else _AUTO_DELAY)
        self._stage = ""
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not self._wanted or time.monotonic() < self._show_after:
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


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def _new_bar(**options: Any) -> Any:
    with warnings.catch_warnings():
        # In a notebook without widgets, tqdm warns and falls back to a text bar, which is good enough.
        warnings.simplefilter("ignore")
        from tqdm.auto import tqdm
    # tqdm would draw nothing in a terminal that reports its size as 0.
    size = {"ncols": 80, "nrows": 24} if _terminal_has_no_size() else {"dynamic_ncols": True}
    return tqdm(unit=" runs", leave=False, miniters=0, **size, **options)


def _terminal_has_no_size() -> bool:
    try:
        return 0 in os.get_terminal_size(sys.stderr.fileno())
    except (AttributeError, OSError, ValueError):
        return False
