"""Plots a calibration: the fit against the data, the hidden states, and each parameter's posterior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from ._calibration import Calibration
from ._errors import InputError
from ._figure import MAX_COLUMNS, axes, draw_band, figure_of, label_axes, new_figure

_BINS = 30
_STATES_IN_OVERVIEW = 6


@dataclass
class CalibrationPlot:
    calibration: Calibration
    series: list[str]
    is_log: dict[str, bool]
    """For each parameter that is drawn."""

    def draw(self, kind: str | None, user_ax: Axes | None) -> Figure:
        if kind not in (None, "fit", "states", "posterior"):
            raise InputError(f"`kind` must be `fit`, `states` or `posterior`, not {kind!r}")
        if self.calibration.posterior.is_empty():
            raise InputError("there are no runs to plot yet")
        states = self._varying_states()
        if kind == "states":
            if not states:
                raise InputError("only a fit with `[[calibrate.observe]]` tables has hidden states")
            return self._draw_states(axes(user_ax, panels=len(states)), states)
        if kind == "posterior":
            return self._draw_posterior(axes(user_ax, panels=len(self.is_log)))
        if kind == "fit" or user_ax is not None:
            return self._draw_fits(axes(user_ax, panels=len(self.series)))
        return self._draw_overview(states[:_STATES_IN_OVERVIEW])

    def _draw_overview(self, states: list[pl.DataFrame]) -> Figure:
        fits, priors = len(self.series), len(self.is_log)
        columns = min(max(priors, len(states)), MAX_COLUMNS)
        state_rows, prior_rows = -(-len(states) // columns), -(-priors // columns)
        heights = [3.6] * fits + [2.3] * (state_rows + prior_rows)
        figure = new_figure((8.5, sum(heights)))
        cells = figure.add_gridspec(len(heights), columns, height_ratios=heights)

        def panels(first_row: int, count: int) -> list[Axes]:
            return [figure.add_subplot(cells[first_row * columns + index]) for index in range(count)]

        self._draw_fits([figure.add_subplot(cells[row, :]) for row in range(fits)])
        if states:
            self._draw_states(panels(fits, len(states)), states)
        if priors:
            self._draw_posterior(panels(fits + state_rows, priors))
        return figure

    def _varying_states(self) -> list[pl.DataFrame]:
        """The last columns come first, since those are the experiment's own measures and forced parameters."""
        if (states := self.calibration.states) is None:
            return []
        varying = states.filter((pl.col("q05").min() < pl.col("q95").max()).over("name"))
        return varying.partition_by("name")[::-1]

    def _draw_fits(self, panels: list[Axes]) -> Figure:
        fits = self.calibration.fit
        has_noise = "series" in fits.columns
        title = self.calibration.verdict if has_noise else "The posterior's runs, against the data"
        title += "" if self.calibration.complete else " (unfinished)"
        for ax, name in zip(panels, self.series, strict=True):
            fit = fits.filter(series=name) if has_noise else fits
            x = _draw_bands(ax, fit, name, title if ax is panels[0] else "")
            observed, held_out = fit["observed"].to_numpy(), fit["held_out"].to_numpy()
            for rows, fill, label in [(~held_out, "black", "fitted"), (held_out, "white", "held out")]:
                if rows.any():
                    ax.plot(x[rows], observed[rows], "o", color="black", mfc=fill, markersize=4, label=label)
        panels[0].legend(frameon=False)
        return figure_of(panels[0])

    def _draw_states(self, panels: list[Axes], states: list[pl.DataFrame]) -> Figure:
        for ax, state in zip(panels, states, strict=True):
            _draw_bands(ax, state, state["name"][0], max_ticks=5)
        return figure_of(panels[0])

    def _draw_posterior(self, panels: list[Axes]) -> Figure:
        """Each x axis spans the prior, to show how much the posterior narrowed and whether it piles up at an edge."""
        posterior, marginals = self.calibration.posterior, self.calibration.marginals
        rows = marginals.filter(pl.col("parameter").is_in(list(self.is_log))).iter_rows(named=True)
        for ax, row in zip(panels, rows, strict=True):
            name, low, high = row["parameter"], row["prior_from"], row["prior_to"]
            values, is_log = posterior[name], self.is_log[name]
            if values.dtype == pl.Int64 and not is_log:
                stride = np.ceil((high - low + 1) / (2 * _BINS))
                edges = np.arange(low - 0.5, high + stride, stride)
            else:
                edges = (np.geomspace if is_log else np.linspace)(low, high, _BINS + 1)
            ax.hist(values.to_numpy(), edges.tolist(), weights=posterior["weight"].to_numpy(), color="C0")
            ax.set(xscale="log" if is_log else "linear", xlim=(edges[0], edges[-1]))
            label_axes(ax, name, "posterior weight" if panels.index(ax) % MAX_COLUMNS == 0 else "")
        return figure_of(panels[0])


def _draw_bands(ax: Axes, table: pl.DataFrame, name: str, title: str = "", max_ticks: int | None = None) -> Any:
    """Draws a table's quantiles over time, and returns the times."""
    is_dated, has_quartiles = not table["date"].has_nulls(), "q25" in table.columns
    x = np.array(table["date"].to_list(), "datetime64[D]") if is_dated else table["step"].to_numpy()
    ax.plot(x, table["q50"], color="C0", label="median, 50 % and 90 %" if has_quartiles else "median, and 5 to 95 %")
    draw_band(ax, x, table["q05"], table["q95"], "C0")
    if has_quartiles:
        draw_band(ax, x, table["q25"], table["q75"], "C0")
    if is_dated:
        locator = AutoDateLocator(minticks=2, maxticks=max_ticks) if max_ticks else AutoDateLocator()
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        ax.xaxis.set_major_locator(locator)
    label_axes(ax, "" if is_dated else "step", name, title)
    return x
