"""Snapshots of a folder's tables, and temporary folders."""

from __future__ import annotations

import os
import weakref
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

from . import _native
from ._fork import may_be_forked

if TYPE_CHECKING:
    import polars as pl

_LARGEST_COPY = 32 << 20


class Table:
    """A table that stays valid when its files are replaced or deleted. Small files are copied, large ones held open."""

    def __init__(self, paths: list[Path]) -> None:
        self._files: list[Any]
        # On Windows, holding a file open would stop others from replacing it.
        if sum(path.stat().st_size for path in paths) <= _LARGEST_COPY or os.name == "nt":
            self._files = [path.read_bytes() for path in paths]
        else:
            self._files = [path.open("rb") for path in paths]
            for file in self._files:
                weakref.finalize(self, file.close)

    @classmethod
    def find(cls, folder: Path, pattern: str) -> Table | None:
        paths = sorted(folder.glob(pattern))
        return cls(paths) if paths else None

    @cached_property
    def frame(self) -> pl.DataFrame:
        import polars as pl

        # In a forked process, polars' reader would wait for ever on threads that exist only in the parent.
        if may_be_forked():
            first, *others = (pl.DataFrame(_native.read_parquet(_contents(file))) for file in self._files)
            for other in others:
                first.vstack(other, in_place=True)
            return first
        return self.scan().collect()

    def scan(self) -> pl.LazyFrame:
        import polars as pl

        return pl.scan_parquet(self._files)

    def __getstate__(self) -> dict[str, list[bytes]]:
        return {"_files": [_contents(file) for file in self._files]}


def _contents(file: bytes | IO[bytes]) -> bytes:
    if isinstance(file, bytes):
        return file
    import mmap

    # Forked processes share the file's position, so read without moving it.
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        return mapped[:]


class TempFolder:
    """A folder that is deleted with this object. Unlike with `TemporaryDirectory`, a forked child never deletes it."""

    def __init__(self) -> None:
        import shutil
        import tempfile

        self.path = Path(tempfile.mkdtemp(prefix="epigrid-"))

        def remove(path: Path, owner: int) -> None:
            if os.getpid() == owner:
                shutil.rmtree(path, ignore_errors=True)

        self.remove = weakref.finalize(self, remove, self.path, os.getpid())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """Pickles as None, so that only the original object owns the folder."""
        return type(None), ()
