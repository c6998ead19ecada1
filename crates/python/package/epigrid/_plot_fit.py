"""The pictures of a calibration."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from ._calibration import Calibration
from ._errors import InputError
from ._figure import COLUMNS, axes, band, figure_of, labelled, new_figure

_BINS = 30


def plot(calibration: Calibration, kind: str | None, own: Axes | None) -> Figure:
    if kind not in (None, "fit", "posterior"):
        raise InputError(f"`kind` must be `fit` or `posterior`, not {kind!r}")
    if calibration.posterior.is_empty():
        raise InputError("there are no runs to plot yet")
    priors = calibration.marginals.height
    if kind == "posterior":
        return _posterior(calibration, axes(own, panels=priors))
    if kind == "fit" or own is not None:
        return _fit(calibration, *axes(own))
    columns = min(priors, COLUMNS)
    rows = -(-priors // columns)
    figure = new_figure((8.5, 3.6 + 2.3 * rows))
    cells = figure.add_gridspec(1 + rows, columns, height_ratios=[1.7] + [1] * rows)
    _fit(calibration, figure.add_subplot(cells[0, :]))
    return _posterior(calibration, [figure.add_subplot(cells[columns + index]) for index in range(priors)])


def _fit(calibration: Calibration, ax: Axes) -> Figure:
    fit = calibration.fit
    is_dated = not fit["date"].has_nulls()
    x = np.array(fit["date"].to_list(), "datetime64[D]") if is_dated else fit["step"].to_numpy()
    ax.plot(x, fit["q50"], color="C0", label="median, and 5 to 95 %")
    band(ax, x, fit["q05"], fit["q95"], "C0")
    observed, held_out = fit["observed"].to_numpy(), fit["held_out"].to_numpy()
    for rows, fill, label in [(~held_out, "black", "fitted"), (held_out, "white", "held out")]:
        if rows.any():
            ax.plot(x[rows], observed[rows], "o", color="black", markerfacecolor=fill, markersize=4, label=label)
    if is_dated:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator := AutoDateLocator()))
        ax.xaxis.set_major_locator(locator)
    ax.legend(frameon=False)
    title = "The posterior's runs, against the data" + ("" if calibration.complete else " (unfinished)")
    return figure_of(labelled(ax, "" if is_dated else "step", calibration._counts, title))


def _posterior(calibration: Calibration, panels: list[Axes]) -> Figure:
    """Each axis spans the prior, so that a posterior shows how much was learnt, and whether it leans on an edge."""
    for ax, row in zip(panels, calibration.marginals.iter_rows(named=True), strict=True):
        name, low, high = row["parameter"], row["prior_from"], row["prior_to"]
        values, is_log = calibration.posterior[name], calibration._is_log[name]
        if values.dtype == pl.Int64 and not is_log:
            stride = np.ceil((high - low + 1) / (2 * _BINS))
            edges = np.arange(low - 0.5, high + stride, stride)
        else:
            edges = (np.geomspace if is_log else np.linspace)(low, high, _BINS + 1)
        ax.hist(values.to_numpy(), edges.tolist(), weights=calibration.posterior["weight"].to_numpy(), color="C0")
        ax.set(xscale="log" if is_log else "linear", xlim=(edges[0], edges[-1]))
        labelled(ax, name, "posterior weight" if panels.index(ax) % COLUMNS == 0 else "")
    return figure_of(panels[0])
