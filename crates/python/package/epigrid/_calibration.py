"""A calibration's posterior, and its fit to the data."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from . import _native
from ._results_base import ResultsBase, counted
from ._tables import TempFolder

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Calibration(ResultsBase):
    """What `epigrid.calibrate` returns, and `epigrid.load` for its folder."""

    __module__ = "epigrid"

    posterior: pl.DataFrame
    """One row per particle: a column for each prior, and `weight`, which sums to 1."""
    marginals: pl.DataFrame
    """One row per prior: `parameter`, weighted `mean`, `sd`, `q05`, `q50` and `q95`, `prior_from` and `prior_to`."""
    fit: pl.DataFrame
    """One row per step: `step`, `date`, `observed`, `held_out`, and `q05`, `q50` and `q95` of the posterior's runs."""
    generations: pl.DataFrame
    """One row per generation: its `runs`, how many were `accepted`, its `tolerance` and `effective_sample_size`."""
    effective_sample_size: float
    """How many particles of equal weight would be as precise."""
    warnings: tuple[str, ...]
    """Reasons to doubt the result."""
    complete: bool
    """Whether the search has finished, and the folder's tables are intact."""

    def __init__(self, found: _native.Calibrated, path: Path, scratch: TempFolder | None = None) -> None:
        import polars as pl

        super().__init__(path, scratch, found.model, found.runs_new)
        self.posterior, self.marginals = pl.DataFrame(found.posterior), pl.DataFrame(found.marginals)
        self.fit, self.generations = pl.DataFrame(found.fit), pl.DataFrame(found.generations)
        self.effective_sample_size, self.warnings = found.effective_sample_size, tuple(found.warnings)
        self._counts, self._is_log, self._scores = found.counts, dict(found.priors), found.scores
        self.complete, self._run_count = found.complete, found.runs

    def plot(self, *, kind: Literal["fit", "posterior"] | None = None, ax: Axes | None = None) -> Figure:
        """Draws the fit against the data, above each parameter's posterior, and returns the matplotlib figure.

        Args:
            kind: Draw only the fit, or only the posterior.
            ax: Axes of your own, for the fit or for the posterior of a single parameter.
        """
        from ._plot_calibration import CalibrationPlot

        plot = CalibrationPlot(self.fit, self.posterior, self.marginals, self._counts, self._is_log, self.complete)
        return plot.draw(kind, ax)

    def __repr__(self) -> str:
        search = f"{counted(self._run_count, 'run')} in {counted(self.generations.height, 'generation')}"
        lines = [
            f"Calibration of {self.model} to {self._counts}: {search}{'' if self.complete else ', unfinished'}",
            self._location(),
            f"{counted(self.posterior.height, 'particle')}, with an effective size of {self.effective_sample_size:.0f}",
        ]
        for row in self.marginals.iter_rows(named=True):
            low, median, high = (f"{float(f'{row[name]:.3g}'):g}" for name in ("q05", "q50", "q95"))
            lines.append(f"{row['parameter']} = {median} (90 %: {low} to {high})")
        for name, counts, inside, miss in self._scores:
            lines.append(f"{name}: the median misses by {100 * miss:.0f} %; {inside} of {counts} are in the 90 % band")
        lines += [f"warning: {warning}" for warning in self.warnings]
        return "\n  ".join([*lines, ".posterior .marginals .fit .generations .plot() .report()"])
