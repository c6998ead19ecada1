"""Converts a dict into the text of an experiment file. Arrays and frames become in-memory files that the text names.

Modules that only a dict needs are imported inside functions, so that they do not slow a short sweep from a file.
"""

import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import InputError
from ._values import as_scalar, columns_of, describe_type, is_grid, is_list, items_of, to_text


class TomlWriter:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.places: list[str] = []
        """For each line, the dict entry that it came from."""
        self.files: dict[str, bytes] = {}

    def write(self, experiment: Mapping[str, Any]) -> None:
        """Writes each entry on its own line, so that an error's line number identifies the entry."""
        sections: list[tuple[str, str, Mapping[str, Any]]] = []
        for key, value in experiment.items():
            place = f"experiment[{key!r}]"
            if isinstance(value, Mapping):
                sections.append((f"[{_key(key)}]", place, value))
            elif isinstance(value, list | tuple) and value and all(isinstance(item, Mapping) for item in value):
                sections += [(f"[[{_key(key)}]]", f"{place}[{index}]", item) for index, item in enumerate(value)]
            else:
                self._add_line(self._entry(key, value), place)
        for heading, place, table in sections:
            self._add_line("", place)
            self._add_line(heading, place)
            for key, value in _with_decimal_point(table).items():
                self._add_line(self._entry(key, value), f"{place}[{key!r}]")

    def _add_line(self, line: str, place: str) -> None:
        self.lines.append(line)
        self.places.append(place)

    def _entry(self, key: str, value: object) -> str:
        return f"{_key(key)} = {self.toml(key, value)}"

    def toml(self, key: str, value: Any) -> str:
        """Formats the value of `key` as one line of TOML."""
        if (plain := as_scalar(value)) is not None:
            return _quoted(plain) if isinstance(plain, str) else to_text(plain)
        if isinstance(value, Mapping):
            return "{ " + ", ".join(self._entry(*entry) for entry in _with_decimal_point(value).items()) + " }"
        if is_grid(key, value):
            return _quoted(self._add_grid(key, value))
        if (columns := columns_of(value)) is not None:
            return _quoted(self._add_file("table", "csv", self.csv(columns)))
        if is_list(value):
            return "[" + ", ".join(self.toml(key, item) for item in items_of(value)) + "]"
        advice = "leave it out for its default" if value is None else "expected a value, a list or a dict"
        raise InputError(f"`{key}` cannot be {describe_type(value)}; {advice}")

    def csv(self, columns: Mapping[str, Iterable[Any]]) -> bytes:
        """Formats columns as CSV. None and NaN become empty cells."""
        import csv

        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*([self.cell(key, value) for value in columns[key]] for key in columns), strict=True))
        return text.getvalue().encode()

    def cell(self, key: str, value: Any) -> str:
        if (plain := as_scalar(value)) is not None:
            return to_text(plain) if plain == plain else ""
        if is_grid(key, value):
            return self._add_grid(key, value)
        if value is None or type(value).__name__ in ("NAType", "NaTType", "datetime64"):
            return ""
        raise InputError(f"`{key}` takes one value in each row, not {describe_type(value)}")

    def _add_grid(self, key: str, cells: Any) -> str:
        import numpy as np

        try:
            grid = np.ma.filled(cells, 0)  # rasterio masks the cells that have no data.
            if grid.dtype.kind not in "biu":
                grid = grid.astype(np.float64)
            elif grid.size and grid.min() >= 0 and grid.max() <= np.iinfo(np.uint8).max:
                grid = grid.astype(np.uint8)
        except (TypeError, ValueError) as error:
            raise InputError(f"`{key}` must be an array of numbers, with rows and columns: {error}") from None
        file = io.BytesIO()
        np.save(file, np.ascontiguousarray(grid))
        return self._add_file("array", "npy", file.getvalue())

    def _add_file(self, kind: str, extension: str, contents: bytes) -> str:
        """Names the file by a hash of its contents, so that the same dict always gives the same experiment."""
        import hashlib

        name = f"{kind}-{hashlib.blake2b(contents, digest_size=8).hexdigest()}.{extension}"
        self.files[name] = contents
        return name


def _with_decimal_point(table: Mapping[str, Any]) -> Mapping[str, Any]:
    """Declares the decimal point of a frame's CSV, because `1.234` could otherwise be read as 1234."""
    has_frame = any(hasattr(table.get(key), "columns") for key in ("data", "file"))
    return {"decimal": ".", **table} if has_frame else table


def _quoted(text: str) -> str:
    import json

    # TOML uses JSON's escapes, and also requires the DEL character to be escaped.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise InputError(f"the keys of an experiment are text, and {key!r} is not")
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _quoted(key)
