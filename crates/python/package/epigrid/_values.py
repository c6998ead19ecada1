"""Converts Python, NumPy, pandas and polars values to plain ones. The Rust loader checks what they mean."""

import datetime
import numbers
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

from ._errors import InputError

Scalar = bool | int | float | str | datetime.date

_MAP_KEYS = ("map", "density_map", "region", "priority", "population", "initial_map", "susceptibility")
_MAX_POINTS = 10_000_000


def as_scalar(value: Any) -> Scalar | None:
    """Returns the value as a plain Python scalar, or None if it is not a single value."""
    if type(value) in (bool, int, float, str):
        return value  # type: ignore[no-any-return]
    if getattr(value, "ndim", None) == 0:
        if value.dtype.kind == "f":
            # Convert through the shortest decimal form, so that a 32-bit 0.1 stays 0.1.
            return float(str(value))
        return as_scalar((value.astype("datetime64[s]") if value.dtype.kind == "M" else value).item())
    if isinstance(value, datetime.datetime):
        is_missing = value != value
        return None if is_missing else value.date() if value.time() == datetime.time() else value
    if isinstance(value, datetime.date):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Number) and hasattr(value, "__float__"):
        return float(value)
    return None


def to_text(value: Scalar) -> str:
    """A value as text, without quotes."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def scalar_to_text(name: str, value: object) -> str:
    """Like `to_text`, but raises an error if the argument is not a single value."""
    if (plain := as_scalar(value)) is None:
        raise InputError(f"`{name}` takes one value, not {describe_type(value)}")
    return to_text(plain)


def describe_type(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"


def is_list(value: object) -> bool:
    """Whether the value is a collection with a reliable order."""
    is_excluded = isinstance(value, str | bytes | Set | Mapping)
    return isinstance(value, Iterable) and not is_excluded and as_scalar(value) is None


def is_map_key(key: str) -> bool:
    return key.rpartition(".")[2].lower().replace("-", "_") in _MAP_KEYS


def is_grid(key: str, value: Any) -> bool:
    """Whether this is a map's cells, and not a path or a list of maps."""
    if not is_map_key(key):
        return False
    if hasattr(value, "ndim"):
        return bool(value.ndim == 2)
    first_row = next(iter(value), None) if isinstance(value, list | tuple) else None
    first_cell = next(iter(first_row), None) if first_row is not None and is_list(first_row) else None
    return isinstance(as_scalar(first_cell), int | float)


def columns_of(frame: Any) -> dict[str, list[Any]] | None:
    """The columns of a polars or pandas frame or of a structured array, or None for anything else."""
    if hasattr(frame, "collect"):
        frame = frame.collect()
    # pandas keeps columns in the index, after a `groupby` for one.
    if hasattr(frame, "columns") and (named := [n for n in getattr(getattr(frame, "index", None), "names", ()) if n]):
        frame = frame.reset_index([name for name in named if name not in frame.columns])
    names = getattr(frame, "columns", None)
    names = getattr(getattr(frame, "dtype", None), "names", None) if names is None else list(names)
    if names is None:
        return None
    if len(set(names)) < len(names):
        raise InputError(f"the column `{max(names, key=names.count)}` is given twice")
    return {str(name): items_of(frame[name]) for name in names}


def items_of(column: Any) -> list[Any]:
    """A column's values, converted to Python scalars where that is fast and lossless."""
    if isinstance(column, range) and column[_MAX_POINTS:]:
        raise InputError(f"{column} is over the limit of {_MAX_POINTS:,} points")
    dtype = str(getattr(column, "dtype", "")).lower()
    if dtype in ("float16", "float32"):
        return list(column.to_numpy() if hasattr(column, "to_numpy") else column)
    is_plain = hasattr(column, "tolist") and getattr(column, "ndim", 1) == 1 and "datetime" not in dtype
    return list(column.tolist() if is_plain else column)
