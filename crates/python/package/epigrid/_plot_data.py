"""The data behind a sweep's plots: its tables, and each swept key as an axis."""

import math
from dataclasses import dataclass
from typing import Any

import matplotlib.axis
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ._errors import InputError
from ._figure import escape_math
from ._tables import Table

_MAX_TICKS = 11


class Axis:
    def __init__(self, key: str, summary: pl.DataFrame) -> None:
        self.key = key
        # `size` has no column of its own.
        self.column = key if key in summary.columns else "width"
        column = summary[self.column]
        self.values = (
            column.unique().sort() if column.dtype.is_numeric() else column.unique(maintain_order=True)
        ).to_list()
        # A duration of `inf` cannot be placed on a numeric axis.
        self.is_numeric = column.dtype.is_numeric() and all(map(math.isfinite, self.values))

    def label(self, value: object) -> str:
        return f"{self.key} = {_brief(value)}"

    def ranks(self, table: pl.DataFrame) -> NDArray[Any]:
        """Each row's index into `values`."""
        rank = {value: index for index, value in enumerate(self.values)}
        return np.array([rank[value] for value in table[self.column]])

    def positions(self, table: pl.DataFrame) -> NDArray[Any]:
        return table[self.column].to_numpy() if self.is_numeric else self.ranks(table)

    def configure_x(self, ax: Axes) -> None:
        """Sets the ticks and scale of the x axis to match `positions`."""
        if not self.is_numeric:
            self.set_rank_ticks(ax.xaxis)
            ax.set_xlim(-0.5, len(self.values) - 0.5)
        elif self._is_geometric():
            ax.set_xscale("log")

    def set_rank_ticks(self, axis: matplotlib.axis.Axis) -> None:
        ranks = range(0, len(self.values), math.ceil(len(self.values) / _MAX_TICKS) if self.is_numeric else 1)
        axis.set_ticks(ranks, [escape_math(_brief(self.values[rank])) for rank in ranks])

    def _is_geometric(self) -> bool:
        """Whether the values span a factor of 30, with a median nearer their ends' geometric than arithmetic mean."""
        low, high, middle = self.values[0], self.values[-1], np.median(self.values)
        return bool(0 < 30 * low <= high and abs(middle - math.sqrt(low * high)) < abs(middle - (low + high) / 2))


@dataclass
class Sweep:
    summary: pl.DataFrame
    runs: Table
    curves: Table | None
    sensitivity: Table | None
    swept: tuple[str, ...]
    points: int
    runs_missing: int
    state_colors: dict[str, tuple[int, int, int] | None]
    default_output: str

    def __post_init__(self) -> None:
        varied = [axis for key in self.swept if len((axis := Axis(key, self.summary)).values) > 1]
        self.axes = sorted(varied, key=lambda axis: (not axis.is_numeric, -len(axis.values)))
        """The keys that vary, with the best choice for an x axis first."""
        self.is_grid = math.prod(len(axis.values) for axis in varied) <= self.points

    def require_axes(self, kind: str, *, least: int, most: float = math.inf) -> list[Axis]:
        if not least <= len(self.axes) <= most:
            needed = least if least == most else f"at least {least}"
            raise InputError(f"a {kind} needs {needed} of the keys to vary, and this sweep varies {len(self.axes)}")
        return self.axes


def _brief(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
