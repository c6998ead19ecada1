"""The keys of a sweep as the axes of a picture."""

import math
from typing import Any

import matplotlib.axis
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ._errors import InputError
from ._figure import literal
from ._results import Results

_MOST_TICKS = 11


class Axis:
    def __init__(self, key: str, summary: pl.DataFrame) -> None:
        self.key = key
        # `size` has no column of its own.
        self.column = key if key in summary.columns else "width"
        column = summary[self.column]
        self.values = (
            column.unique().sort() if column.dtype.is_numeric() else column.unique(maintain_order=True)
        ).to_list()
        # A duration of `inf` has no place on a line.
        self.is_numeric = column.dtype.is_numeric() and all(map(math.isfinite, self.values))

    def describe(self, value: object) -> str:
        return f"{self.key} = {_brief(value)}"

    def ranks(self, table: pl.DataFrame) -> NDArray[Any]:
        """Each row's place among the values."""
        rank = {value: index for index, value in enumerate(self.values)}
        return np.array([rank[value] for value in table[self.column]])

    def positions(self, table: pl.DataFrame) -> NDArray[Any]:
        return table[self.column].to_numpy() if self.is_numeric else self.ranks(table)

    def mark(self, ax: Axes) -> None:
        """Makes the x axis suit `positions`."""
        if not self.is_numeric:
            self.name_ranks(ax.xaxis)
            ax.set_xlim(-0.5, len(self.values) - 0.5)
        elif self._is_geometric():
            ax.set_xscale("log")

    def name_ranks(self, axis: matplotlib.axis.Axis) -> None:
        ranks = range(0, len(self.values), math.ceil(len(self.values) / _MOST_TICKS) if self.is_numeric else 1)
        axis.set_ticks(ranks, [literal(_brief(self.values[rank])) for rank in ranks])

    def _is_geometric(self) -> bool:
        """Whether the values span decades, and centre nearer the geometric mean of their ends than the plain one."""
        low, high, middle = self.values[0], self.values[-1], np.median(self.values)
        return bool(0 < 30 * low <= high and abs(middle - math.sqrt(low * high)) < abs(middle - (low + high) / 2))


class Sweep:
    def __init__(self, results: Results) -> None:
        summary = results.summary
        varied = [axis for key in results.swept if len((axis := Axis(key, summary)).values) > 1]
        self.axes = sorted(varied, key=lambda axis: (not axis.is_numeric, -len(axis.values)))
        """Those that vary, with the best for an x axis first."""
        self.is_grid = math.prod(len(axis.values) for axis in varied) <= results._points

    def require(self, kind: str, *, least: int, most: float = math.inf) -> list[Axis]:
        if not least <= len(self.axes) <= most:
            needed = least if least == most else f"at least {least}"
            raise InputError(f"a {kind} needs {needed} of the keys to vary, and this sweep varies {len(self.axes)}")
        return self.axes


def _brief(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
