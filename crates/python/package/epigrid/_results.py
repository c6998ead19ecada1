"""`Results`: a sweep's tables, and the status of its folder."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._errors import InputError
from ._native import FolderStatus
from ._results_base import ResultsBase, counted
from ._runner import open_runner
from ._tables import Table, TempFolder

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

PlotKind = Literal["curves", "line", "heatmap", "scatter", "histogram", "sensitivity", "map"]
_MAP_COLUMNS = ("risk", "arrival_mean", "arrival_sd", "infections_mean")


class Results(ResultsBase):
    """What `epigrid.run` and `epigrid.load` return. Its tables stay valid if the folder changes or is deleted."""

    __module__ = "epigrid"

    swept: tuple[str, ...]
    """The keys of the sweep."""
    complete: bool
    """Whether the folder has every run, and its tables are intact."""
    runs_missing: int
    """The number of runs that the folder lacks. With adaptive replicas this is a lower bound."""
    runs_cut_short: int
    """The number of runs that `max_steps` ended."""

    def __init__(
        self,
        folder: FolderStatus,
        path: Path,
        *,
        tables: Path,
        runs_new: int = 0,
        scratch: TempFolder | None = None,
    ) -> None:
        experiment = folder.experiment
        super().__init__(path, scratch, experiment.model, runs_new)
        self.swept = tuple(experiment.swept)
        self.complete, self.runs_missing = folder.complete, folder.runs_missing
        self.runs_cut_short = folder.runs_cut_short
        self._run_count, self._points, self._max_steps = folder.runs, experiment.points, experiment.max_steps
        self._not_converged, self._default_output = folder.points_not_converged, experiment.attack_rate_column
        inks = {look.name: look.color for look in experiment.legend}
        self._state_colors = {state: inks.get(state) for state in experiment.states}
        self._runs, self._summary = Table([tables / "runs.parquet"]), Table([tables / "summary.parquet"])
        self._series = Table.find(tables, "series/part-*.parquet")
        self._curves = Table.find(tables, "curves.parquet")
        self._sensitivity = Table.find(tables, "sensitivity.parquet")

    @property
    def runs(self) -> pl.DataFrame:
        """One row per run: `point`, `replica`, `run_seed`, every parameter, and the run's outputs."""
        return self._runs.frame

    @property
    def summary(self) -> pl.DataFrame:
        """One row per point: its parameters, `replicas`, and the mean, spread and quantiles of each output."""
        return self._summary.frame

    @property
    def curves(self) -> pl.DataFrame | None:
        """One row per point and step: the mean and quantiles of each count. None unless `series` were asked for."""
        return self._curves.frame if self._curves else None

    @property
    def series(self) -> pl.LazyFrame | None:
        """One row per step of each run, read when it is collected. None unless `series` were asked for."""
        return self._series.scan() if self._series else None

    @property
    def sensitivity(self) -> pl.DataFrame | None:
        """Sobol indices for each output and parameter. None unless the design is `saltelli`."""
        return self._sensitivity.frame if self._sensitivity else None

    def maps(
        self, point: int = 0, *, replicas: int | None = None, by: int | None = None, threads: int | None = None
    ) -> dict[str, NDArray[Any]]:
        """A point's maps of risk: for each column of `epigrid maps`, an array with a value for each row and column.

        They are `risk`, `arrival_mean`, `arrival_sd` and `infections_mean`, with NaN where there is no arrival, and `x`
        and `y` if the grid is georeferenced. The runs are replayed, and the folder is not changed. But without
        `replicas` or `by`, the maps that `epigrid maps` has stored for the point are returned.

        Args:
            point: The point's number in the tables.
            replicas: Replay only this many of the first replicas.
            by: The last step that counts.
            threads: As for `run`.
        """
        import numpy as np

        for name, value, least in [("point", point, 0), ("replicas", replicas, 1), ("by", by, 0)]:
            if value is not None and not least <= value < 2**32:
                raise InputError(f"`{name}` must be a whole number from {least} to 2^32 - 1, not {value}")
        with open_runner(threads=threads) as runner:
            floats, rows, place = runner.maps(self.path, point, replicas, by)
        maps: dict[str, NDArray[Any]] = dict(
            zip(_MAP_COLUMNS, np.frombuffer(floats).reshape(len(_MAP_COLUMNS), rows, -1), strict=True)
        )
        if place:
            (left, top), (dx, dy) = place
            row, column = np.indices(maps["risk"].shape) + 0.5
            maps |= {"x": left + dx * column, "y": top + dy * row}
        return maps

    def plot(
        self,
        output: str | None = None,
        *,
        kind: PlotKind | None = None,
        ax: Axes | None = None,
        point: int | None = None,
    ) -> Figure:
        """Draws the picture that suits the sweep, and returns its matplotlib figure.

        Args:
            output: What to show: an output of the runs (`attack_rate` by default), or for curves a count of the steps.
            kind: The picture, in place of the one that would be picked.
            ax: Axes of your own to draw into.
            point: For the kind `map`, whose `output` is one of `maps` (`risk` by default), the point to draw.
        """
        if kind == "map":
            from ._plot_map import draw_map

            if output not in (None, *_MAP_COLUMNS):
                raise InputError(f"there is no map `{output}`; expected one of {', '.join(_MAP_COLUMNS)}")
            return draw_map(self.maps(point or 0), output or "risk", point or 0, ax)
        if point is not None:
            raise InputError('`point` only applies to `kind="map"`')

        from ._plot_data import Sweep
        from ._plot_sweep import plot

        tables = (self.summary, self._runs, self._curves, self._sensitivity)
        sweep = Sweep(*tables, self.swept, self._points, self.runs_missing, self._state_colors, self._default_output)
        return plot(sweep, output, kind, ax)

    def __repr__(self) -> str:
        over = f" over {', '.join(self.swept)}" if self.swept else ""
        optional = {"curves": self._curves, "series": self._series, "sensitivity": self._sensitivity}
        tables = ["runs", "summary", *(name for name, table in optional.items() if table)]
        lines = [
            f"Results of {self.model}: {counted(self._run_count, 'run')}, for {counted(self._points, 'point')}{over}",
            self._location(),
            f"max_steps = {self._max_steps} cut short {counted(self.runs_cut_short, 'run')}",
        ]
        if self.runs_missing:
            lines.append(f"unfinished: {counted(self.runs_missing, 'run')} missing")
        if self._not_converged:
            lines.append(f"{counted(self._not_converged, 'point')} had `max` replicas and did not converge")
        return "\n  ".join([*lines, " ".join(f".{name}" for name in [*tables, "plot()", "report()"])])
