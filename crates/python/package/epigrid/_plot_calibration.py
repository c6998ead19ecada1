"""Plots a calibration: the fit against the data, and each parameter's posterior."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from ._errors import InputError
from ._figure import MAX_COLUMNS, axes, draw_band, figure_of, label_axes, new_figure

_BINS = 30


@dataclass
class CalibrationPlot:
    fit: pl.DataFrame
    posterior: pl.DataFrame
    marginals: pl.DataFrame
    counts_name: str
    is_log: dict[str, bool]
    complete: bool

    def draw(self, kind: str | None, user_ax: Axes | None) -> Figure:
        if kind not in (None, "fit", "posterior"):
            raise InputError(f"`kind` must be `fit` or `posterior`, not {kind!r}")
        if self.posterior.is_empty():
            raise InputError("there are no runs to plot yet")
        priors = self.marginals.height
        if kind == "posterior":
            return self._draw_posterior(axes(user_ax, panels=priors))
        if kind == "fit" or user_ax is not None:
            return self._draw_fit(*axes(user_ax))
        columns = min(priors, MAX_COLUMNS)
        rows = -(-priors // columns)
        figure = new_figure((8.5, 3.6 + 2.3 * rows))
        cells = figure.add_gridspec(1 + rows, columns, height_ratios=[1.7] + [1] * rows)
        self._draw_fit(figure.add_subplot(cells[0, :]))
        return self._draw_posterior([figure.add_subplot(cells[columns + index]) for index in range(priors)])

    def _draw_fit(self, ax: Axes) -> Figure:
        fit = self.fit
        is_dated = not fit["date"].has_nulls()
        x = np.array(fit["date"].to_list(), "datetime64[D]") if is_dated else fit["step"].to_numpy()
        ax.plot(x, fit["q50"], color="C0", label="median, and 5 to 95 %")
        draw_band(ax, x, fit["q05"], fit["q95"], "C0")
        observed, held_out = fit["observed"].to_numpy(), fit["held_out"].to_numpy()
        for rows, fill, label in [(~held_out, "black", "fitted"), (held_out, "white", "held out")]:
            if rows.any():
                ax.plot(x[rows], observed[rows], "o", color="black", markerfacecolor=fill, markersize=4, label=label)
        if is_dated:
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator := AutoDateLocator()))
            ax.xaxis.set_major_locator(locator)
        ax.legend(frameon=False)
        title = "The posterior's runs, against the data" + ("" if self.complete else " (unfinished)")
        return figure_of(label_axes(ax, "" if is_dated else "step", self.counts_name, title))

    def _draw_posterior(self, panels: list[Axes]) -> Figure:
        """Each x axis spans the prior, to show how much the posterior narrowed and whether it piles up at an edge."""
        for ax, row in zip(panels, self.marginals.iter_rows(named=True), strict=True):
            name, low, high = row["parameter"], row["prior_from"], row["prior_to"]
            values, is_log = self.posterior[name], self.is_log[name]
            if values.dtype == pl.Int64 and not is_log:
                stride = np.ceil((high - low + 1) / (2 * _BINS))
                edges = np.arange(low - 0.5, high + stride, stride)
            else:
                edges = (np.geomspace if is_log else np.linspace)(low, high, _BINS + 1)
            ax.hist(values.to_numpy(), edges.tolist(), weights=self.posterior["weight"].to_numpy(), color="C0")
            ax.set(xscale="log" if is_log else "linear", xlim=(edges[0], edges[-1]))
            label_axes(ax, name, "posterior weight" if panels.index(ax) % MAX_COLUMNS == 0 else "")
        return figure_of(panels[0])
