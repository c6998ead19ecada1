"""A dict as the text of an experiment file, and its arrays and frames as the files beside that.

What only a dict needs is imported late: it would add to the time of every short sweep from a file.
"""

import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import InputError
from ._values import columns_of, describe, is_grid, is_list, items_of, scalar, spell


class Document:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.places: list[str] = []
        """Where in the dict each line came from."""
        self.files: dict[str, bytes] = {}

    def write(self, experiment: Mapping[str, Any]) -> None:
        """Gives each entry of each table a line, so that an error's line tells the entry."""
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
        """The value of `key`, on one line."""
        if (plain := scalar(value)) is not None:
            return _quoted(plain) if isinstance(plain, str) else spell(plain)
        if isinstance(value, Mapping):
            return "{ " + ", ".join(self._entry(*entry) for entry in _with_decimal_point(value).items()) + " }"
        if is_grid(key, value):
            return _quoted(self._add_grid(key, value))
        if (columns := columns_of(value)) is not None:
            return _quoted(self._add_file("table", "csv", self.csv(columns)))
        if is_list(value):
            return "[" + ", ".join(self.toml(key, item) for item in items_of(value)) + "]"
        advice = "leave it out for its default" if value is None else "expected a value, a list or a dict"
        raise InputError(f"`{key}` cannot be {describe(value)}; {advice}")

    def csv(self, columns: Mapping[str, Iterable[Any]]) -> bytes:
        """A table, in which None and NaN leave a cell empty."""
        import csv

        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*([self.cell(key, value) for value in columns[key]] for key in columns), strict=True))
        return text.getvalue().encode()

    def cell(self, key: str, value: Any) -> str:
        if (plain := scalar(value)) is not None:
            return spell(plain) if plain == plain else ""
        if is_grid(key, value):
            return self._add_grid(key, value)
        if value is None or type(value).__name__ in ("NAType", "NaTType", "datetime64"):
            return ""
        raise InputError(f"`{key}` takes one value in each row, not {describe(value)}")

    def _add_grid(self, key: str, cells: Any) -> str:
        import numpy as np

        try:
            grid = np.asarray(cells)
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
        """It is named after its contents, so that the same dict always gives the same experiment."""
        import hashlib

        name = f"{kind}-{hashlib.blake2b(contents, digest_size=8).hexdigest()}.{extension}"
        self.files[name] = contents
        return name


def _with_decimal_point(table: Mapping[str, Any]) -> Mapping[str, Any]:
    """A frame becomes a file, in which `1.234` must not be in doubt."""
    has_frame = any(hasattr(table.get(key), "columns") for key in ("data", "file"))
    return {"decimal": ".", **table} if has_frame else table


def _quoted(text: str) -> str:
    import json

    # JSON's escapes are TOML's, which also wants the one for "delete".
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise InputError(f"the keys of an experiment are text, and {key!r} is not")
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _quoted(key)
