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
    """One row per step: `step`, `date`, `observed`, `held_out`, and `q05`, `q50` and `q95` of the posterior's runs.

    With `observe` tables it has these for each `series`, and `q25` and `q75`, of what would be reported.
    """
    states: pl.DataFrame | None
    """With `observe` tables, the same quantiles of each step's counts, measures and forced parameters, by `name`."""
    histories: pl.DataFrame | None
    """With `observe` tables, the random numbers of each particle's run up to the last fitted step."""
    log_evidence: float | None
    """With `observe` tables, the logarithm of the marginal likelihood, once the fit has converged."""
    verdict: str
    """Whether the model fits the data, in a sentence."""
    generations: pl.DataFrame
    """One row per generation: its `runs`, how many were `accepted`, and how far the search had got."""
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
        self.states, self.histories = (
            None if own is None else pl.DataFrame(own) for own in (found.states, found.histories)
        )
        self.log_evidence, self.verdict = found.log_evidence, found.verdict
        self._series, self._is_log, self._scores = found.series, dict(found.priors), found.scores
        self.complete, self._run_count = found.complete, found.runs

    def plot(self, *, kind: Literal["fit", "states", "posterior"] | None = None, ax: Axes | None = None) -> Figure:
        """Draws the fit to each series, any hidden states and each parameter's posterior, as a matplotlib figure.

        Args:
            kind: Draw only one of the three.
            ax: Axes of your own, for a picture that has a single panel. Without a `kind`, they get the fit.
        """
        from ._plot_calibration import CalibrationPlot

        return CalibrationPlot(self, self._series, self._is_log).draw(kind, ax)

    def __repr__(self) -> str:
        search = f"{counted(self._run_count, 'run')} in {counted(self.generations.height, 'generation')}"
        search += "" if self.complete else ", unfinished"
        lines = [
            f"Calibration of {self.model} to {', '.join(self._series)}: {search}",
            self._location(),
            f"{counted(self.posterior.height, 'particle')}, with an effective size of {self.effective_sample_size:.0f}",
        ]
        for row in (row for row in self.marginals.iter_rows(named=True) if row["parameter"] in self._is_log):
            low, median, high = (f"{float(f'{row[name]:.3g}'):g}" for name in ("q05", "q50", "q95"))
            lines.append(f"{row['parameter']} = {median} (90 %: {low} to {high})")
        for name, counts, inside, miss in self._scores:
            lines.append(f"{name}: the median misses by {100 * miss:.0f} %; {inside} of {counts} are in the 90 % band")
        lines += [f"warning: {warning}" for warning in self.warnings]
        lines += [] if self.states is None else [self.verdict]
        tables = ".posterior .marginals .fit .generations" + ("" if self.states is None else " .states .histories")
        return "\n  ".join([*lines, f"{tables} .plot() .report()"])
