"""Choosing the picture that suits a sweep, and drawing it."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ._errors import InputError
from ._figure import COLUMNS, axes, band, figure_of, labelled, legend_beside, literal, to_color
from ._results import PlotKind, Results
from ._stored import counted
from ._sweep import Axis, Sweep

_MOST_LINES = 10
"""As many as there are colours to tell them apart."""
_DEFAULT_OUTPUT = "attack_rate"


def plot(results: Results, output: str | None, kind: PlotKind | None, ax: Axes | None) -> Figure:
    if results.summary.is_empty():
        raise InputError("there are no runs to plot yet")
    sweep = Sweep(results)
    kind = kind or _choose(results, sweep, output)
    if kind not in _PICTURES:
        raise InputError(f"`kind` must be one of {', '.join(_PICTURES)}, not {kind!r}")
    table = results.curves if kind == "curves" else results.summary
    if table is None:
        raise InputError('curves need series: give the experiment "output": {"series": True}')
    if output is not None and output not in (known := _outputs(table)):
        near = get_close_matches(output, known, n=1)
        hint = f"did you mean `{near[0]}`?" if near else f"expected one of {', '.join(known)}"
        raise InputError(f"there is no output `{output}` to plot; {hint}")
    if output is None and kind != "curves":
        output = _DEFAULT_OUTPUT
    drawn = _PICTURES[kind](results, sweep, output or "", ax)
    if results.runs_missing:
        drawn.set_title(f"unfinished: {counted(results.runs_missing, 'run')} missing", loc="right", fontsize="small")
    return figure_of(drawn)


def _outputs(table: pl.DataFrame) -> list[str]:
    spreads = {name.rpartition("_")[0] for name in table.columns if name.endswith(("_q50", "_low"))}
    return [name.removesuffix("_mean") for name in table.columns if name.removesuffix("_mean") in spreads - {name}]


def _choose(results: Results, sweep: Sweep, output: str | None) -> PlotKind:
    if results.curves is not None:
        is_few = results.summary.height <= _MOST_LINES or not sweep.axes
        if output in _outputs(results.curves) if output else is_few:
            return "curves"
    if results.sensitivity is not None and not results.sensitivity.is_empty():
        return "sensitivity"
    if not sweep.axes:
        return "histogram"
    if not sweep.is_grid:
        return "scatter"
    along, *others = sweep.axes
    lines = int(np.prod([len(axis.values) for axis in others]))
    if len(others) == 1:
        is_surface = others[0].is_numeric and (lines > 2 or len(along.values) < 5)
        return "heatmap" if is_surface or lines > _MOST_LINES else "line"
    return "line" if lines <= _MOST_LINES else "scatter"


def _curves(results: Results, sweep: Sweep, output: str, own: Axes | None) -> Axes:
    [ax], curves = axes(own), results.curves
    assert curves is not None
    points = curves.partition_by("point")
    lines: list[tuple[pl.DataFrame, str, str, Any]]
    if len(points) == 1 and not output:
        colors = {state: _visible(color) for state, color in results._state_colors.items()}
        # States may share a colour in pictures of the grid. Then the later ones take any other.
        first = {color: state for state, color in reversed(colors.items())}
        lines = [(curves, state, state, color if first[color] == state else None) for state, color in colors.items()]
    else:
        is_many = len(points) > _MOST_LINES
        shades = colormaps["viridis"](np.linspace(0, 0.9, len(points))) if is_many else [None] * len(points)
        rows = [point.row(0, named=True) for point in points]
        names = [", ".join(axis.describe(row[axis.column]) for axis in sweep.axes) for row in rows]
        lines = list(zip(points, [output or "active"] * len(points), names, shades, strict=True))
    handles = []
    for table, count, _, color in lines:
        handles += ax.plot(table["step"], table[f"{count}_mean"], color=color)
        band(ax, table["step"], table[f"{count}_q05"], table[f"{count}_q95"], handles[-1].get_color())
    if len(lines) > 1:
        shown = np.unique(np.linspace(0, len(lines) - 1, _MOST_LINES).round().astype(int)) if len(points) > 1 else None
        named = range(len(lines)) if shown is None else shown
        legend_beside(ax, [handles[index] for index in named], [literal(lines[index][2]) for index in named])
    ax.margins(x=0)
    return labelled(ax, "step", output or ("active" if len(points) > 1 else "count"), "Mean, and 5 to 95 % of runs")


def _visible(color: tuple[int, int, int] | None) -> tuple[float, ...] | None:
    return None if color is None else to_color((128, 128, 128) if min(color) > 200 else color)


def _line(results: Results, sweep: Sweep, output: str, own: Axes | None) -> Axes:
    along, *others = sweep.require("line", least=1)
    [ax], summary = axes(own), results.summary.sort([axis.column for axis in sweep.axes], maintain_order=True)
    groups = summary.partition_by([axis.column for axis in others]) if others else [summary]
    for index, group in enumerate(groups):
        row, mean = group.row(0, named=True), _numbers(group[f"{output}_mean"])
        name = literal(", ".join(axis.describe(row[axis.column]) for axis in others))
        x, (low, high) = along.positions(group), _interval(group, output)
        if along.is_numeric:
            [line] = ax.plot(x, mean, marker="o" if len(x) <= 40 else None, markersize=3.5, label=name)
            band(ax, x, low, high, line.get_color())
        else:
            dodge = 0.4 * (index - (len(groups) - 1) / 2) / len(groups)
            ax.errorbar(x + dodge, mean, np.abs([mean - low, high - mean]), fmt="o", capsize=3, label=name)
    along.mark(ax)
    if others:
        legend_beside(ax)
    spread = "its 95 % interval" if f"{output}_low" in summary.columns else "± 2 standard errors"
    return labelled(ax, along.key, output, f"Mean, and {spread}")


def _interval(summary: pl.DataFrame, output: str) -> tuple[NDArray[Any], NDArray[Any]]:
    if f"{output}_low" in summary.columns:
        return _numbers(summary[f"{output}_low"]), _numbers(summary[f"{output}_high"])
    mean, error = _numbers(summary[f"{output}_mean"]), _numbers(summary[f"{output}_se"])
    return mean - 2 * error, mean + 2 * error


def _heatmap(results: Results, sweep: Sweep, output: str, own: Axes | None) -> Axes:
    across, up = sweep.require("heatmap", least=2, most=2)
    [ax], summary = axes(own), results.summary
    means = np.full((len(up.values), len(across.values)), np.nan)
    means[up.ranks(summary), across.ranks(summary)] = _numbers(summary[f"{output}_mean"])
    image = ax.imshow(means, origin="lower", aspect="auto", interpolation="nearest")
    figure_of(ax).colorbar(image, ax=ax, label=literal(f"mean {output}"))
    across.name_ranks(ax.xaxis)
    up.name_ranks(ax.yaxis)
    ax.set(xlabel=literal(across.key), ylabel=literal(up.key))
    return ax


def _scatter(results: Results, sweep: Sweep, output: str, own: Axes | None) -> Axes:
    swept: list[Axis] = sweep.require("scatter", least=1)
    panels, summary = axes(own, panels=len(swept), sharey=True), results.summary
    for ax, axis in zip(panels, swept, strict=True):
        ax.scatter(axis.positions(summary), _numbers(summary[f"{output}_mean"]), s=12, alpha=0.6, linewidths=0)
        axis.mark(ax)
        is_first_in_row = own is not None or panels.index(ax) % COLUMNS == 0
        labelled(ax, axis.key, f"mean {output}" if is_first_in_row else "")
    return panels[-1]


def _histogram(results: Results, _: Sweep, output: str, own: Axes | None) -> Axes:
    if output not in results.runs.columns:
        raise InputError(f"`{output}` is a share of the runs, so it has no histogram")
    [ax], values = axes(own), _numbers(results.runs[output].drop_nulls())
    distinct = np.unique(values)
    if len(distinct) == 1:
        ax.bar(distinct, len(values), width=0.05)
        ax.set(xticks=distinct, xlim=(distinct[0] - 0.5, distinct[0] + 0.5))
    else:
        ax.hist(values, bins=min(40, max(len(distinct), 1)))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return labelled(ax, output, "runs")


def _sensitivity(results: Results, _: Sweep, output: str, own: Axes | None) -> Axes:
    if results.sensitivity is None:
        raise InputError("Sobol indices need a design of `kind` `saltelli`")
    [ax], rows = axes(own), results.sensitivity.filter(pl.col("output") == output)
    # The columns before `output` say which combination of the sweep's lists a row is for.
    lists = rows.columns[: rows.columns.index("output")]
    names = [", ".join([row["parameter"], *(f"{key} = {row[key]}" for key in lists)]) for row in rows.to_dicts()]
    for shift, index, label in [(-0.2, "s1", "alone (s1)"), (0.2, "st", "with interactions (st)")]:
        y = np.arange(rows.height) + shift
        ax.barh(y, _numbers(rows[index]), height=0.38, label=label)
        ax.hlines(y, _numbers(rows[f"{index}_low"]), _numbers(rows[f"{index}_high"]), color="black", linewidth=1)
    ax.set_yticks(range(rows.height), map(literal, names))
    ax.invert_yaxis()
    legend_beside(ax)
    return labelled(ax, f"share of the variance of {output}", "", "Sobol indices, and their 95 % intervals")


def _numbers(column: pl.Series) -> NDArray[np.float64]:
    return column.cast(pl.Float64).to_numpy()


_PICTURES: dict[str, Callable[[Results, Sweep, str, Axes | None], Axes]] = {
    "curves": _curves,
    "line": _line,
    "heatmap": _heatmap,
    "scatter": _scatter,
    "histogram": _histogram,
    "sensitivity": _sensitivity,
}
