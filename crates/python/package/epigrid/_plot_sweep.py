"""Chooses the kind of plot that suits a sweep, and draws it."""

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
from ._figure import MAX_COLUMNS, axes, draw_band, escape_math, figure_of, label_axes, legend_beside, to_color
from ._plot_data import Axis, Sweep
from ._results_base import counted

_MAX_LINES = 10
"""The number of colours in matplotlib's default cycle."""


def plot(sweep: Sweep, output: str | None, kind: str | None, ax: Axes | None) -> Figure:
    if sweep.summary.is_empty():
        raise InputError("there are no runs to plot yet")
    kind = kind or _choose_kind(sweep, output)
    if kind not in _PLOTTERS:
        raise InputError(f"`kind` must be one of {', '.join(_PLOTTERS)}, map, not {kind!r}")
    if kind == "curves" and sweep.curves is None:
        raise InputError('curves need series: give the experiment "output": {"series": True}')
    table = sweep.curves.frame if sweep.curves and kind == "curves" else sweep.summary
    if output is not None and output not in (known := _outputs(table)):
        near = get_close_matches(output, known, n=1)
        hint = f"did you mean `{near[0]}`?" if near else f"expected one of {', '.join(known)}"
        raise InputError(f"there is no output `{output}` to plot; {hint}")
    if output is None and kind != "curves":
        output = sweep.default_output
    drawn = _PLOTTERS[kind](sweep, output or "", ax)
    if sweep.runs_missing:
        drawn.set_title(f"unfinished: {counted(sweep.runs_missing, 'run')} missing", loc="right", fontsize="small")
    return figure_of(drawn)


def _outputs(table: pl.DataFrame) -> list[str]:
    spreads = {name.rpartition("_")[0] for name in table.columns if name.endswith(("_q50", "_low"))}
    return [name.removesuffix("_mean") for name in table.columns if name.removesuffix("_mean") in spreads - {name}]


def _choose_kind(sweep: Sweep, output: str | None) -> str:
    if sweep.curves is not None:
        is_few = sweep.summary.height <= _MAX_LINES or not sweep.axes
        if output in _outputs(sweep.curves.frame) if output else is_few:
            return "curves"
    if sweep.sensitivity is not None and not sweep.sensitivity.frame.is_empty():
        return "sensitivity"
    if not sweep.axes:
        return "histogram"
    if not sweep.is_grid:
        return "scatter"
    along, *others = sweep.axes
    lines = int(np.prod([len(axis.values) for axis in others]))
    if len(others) == 1:
        is_surface = others[0].is_numeric and (lines > 2 or len(along.values) < 5)
        return "heatmap" if is_surface or lines > _MAX_LINES else "line"
    return "line" if lines <= _MAX_LINES else "scatter"


def _curves(sweep: Sweep, output: str, user_ax: Axes | None) -> Axes:
    assert sweep.curves is not None
    [ax], curves = axes(user_ax), sweep.curves.frame
    points = curves.partition_by("point")
    lines: list[tuple[pl.DataFrame, str, str, Any]]
    if len(points) == 1 and not output:
        colors = {state: _visible_on_white(color) for state, color in sweep.state_colors.items()}
        # States may share a colour in pictures of the grid. Only the first of them keeps it here.
        first = {color: state for state, color in reversed(colors.items())}
        lines = [(curves, state, state, color if first[color] == state else None) for state, color in colors.items()]
    else:
        is_many = len(points) > _MAX_LINES
        shades = colormaps["viridis"](np.linspace(0, 0.9, len(points))) if is_many else [None] * len(points)
        rows = [point.row(0, named=True) for point in points]
        names = [", ".join(axis.label(row[axis.column]) for axis in sweep.axes) for row in rows]
        lines = list(zip(points, [output or "active"] * len(points), names, shades, strict=True))
    handles = []
    for table, count, _, color in lines:
        handles += ax.plot(table["step"], table[f"{count}_mean"], color=color)
        draw_band(ax, table["step"], table[f"{count}_q05"], table[f"{count}_q95"], handles[-1].get_color())
    if len(lines) > 1:
        shown = np.unique(np.linspace(0, len(lines) - 1, _MAX_LINES).round().astype(int)) if len(points) > 1 else None
        named = range(len(lines)) if shown is None else shown
        legend_beside(ax, [handles[index] for index in named], [escape_math(lines[index][2]) for index in named])
    ax.margins(x=0)
    return label_axes(ax, "step", output or ("active" if len(points) > 1 else "count"), "Mean, and 5 to 95 % of runs")


def _visible_on_white(color: tuple[int, int, int] | None) -> tuple[float, ...] | None:
    return None if color is None else to_color((128, 128, 128) if min(color) > 200 else color)


def _line(sweep: Sweep, output: str, user_ax: Axes | None) -> Axes:
    along, *others = sweep.require_axes("line", least=1)
    [ax], summary = axes(user_ax), sweep.summary.sort([axis.column for axis in sweep.axes], maintain_order=True)
    groups = summary.partition_by([axis.column for axis in others]) if others else [summary]
    for index, group in enumerate(groups):
        row, mean = group.row(0, named=True), _numbers(group[f"{output}_mean"])
        name = escape_math(", ".join(axis.label(row[axis.column]) for axis in others))
        x, (low, high) = along.positions(group), _interval(group, output)
        if along.is_numeric:
            [line] = ax.plot(x, mean, marker="o" if len(x) <= 40 else None, markersize=3.5, label=name)
            draw_band(ax, x, low, high, line.get_color())
        else:
            dodge = 0.4 * (index - (len(groups) - 1) / 2) / len(groups)
            ax.errorbar(x + dodge, mean, np.abs([mean - low, high - mean]), fmt="o", capsize=3, label=name)
    along.configure_x(ax)
    if others:
        legend_beside(ax)
    spread = "its 95 % interval" if f"{output}_low" in summary.columns else "± 2 standard errors"
    return label_axes(ax, along.key, output, f"Mean, and {spread}")


def _interval(summary: pl.DataFrame, output: str) -> tuple[NDArray[Any], NDArray[Any]]:
    if f"{output}_low" in summary.columns:
        return _numbers(summary[f"{output}_low"]), _numbers(summary[f"{output}_high"])
    mean, error = _numbers(summary[f"{output}_mean"]), _numbers(summary[f"{output}_se"])
    return mean - 2 * error, mean + 2 * error


def _heatmap(sweep: Sweep, output: str, user_ax: Axes | None) -> Axes:
    across, up = sweep.require_axes("heatmap", least=2, most=2)
    [ax], summary = axes(user_ax), sweep.summary
    means = np.full((len(up.values), len(across.values)), np.nan)
    means[up.ranks(summary), across.ranks(summary)] = _numbers(summary[f"{output}_mean"])
    image = ax.imshow(means, origin="lower", aspect="auto", interpolation="nearest")
    figure_of(ax).colorbar(image, ax=ax, label=escape_math(f"mean {output}"))
    across.set_rank_ticks(ax.xaxis)
    up.set_rank_ticks(ax.yaxis)
    ax.set(xlabel=escape_math(across.key), ylabel=escape_math(up.key))
    return ax


def _scatter(sweep: Sweep, output: str, user_ax: Axes | None) -> Axes:
    swept: list[Axis] = sweep.require_axes("scatter", least=1)
    panels, summary = axes(user_ax, panels=len(swept), sharey=True), sweep.summary
    for ax, axis in zip(panels, swept, strict=True):
        ax.scatter(axis.positions(summary), _numbers(summary[f"{output}_mean"]), s=12, alpha=0.6, linewidths=0)
        axis.configure_x(ax)
        is_first_in_row = user_ax is not None or panels.index(ax) % MAX_COLUMNS == 0
        label_axes(ax, axis.key, f"mean {output}" if is_first_in_row else "")
    return panels[-1]


def _histogram(sweep: Sweep, output: str, user_ax: Axes | None) -> Axes:
    if output not in sweep.runs.frame.columns:
        raise InputError(f"`{output}` is a share of the runs, so it has no histogram")
    [ax], values = axes(user_ax), _numbers(sweep.runs.frame[output].drop_nulls())
    distinct = np.unique(values)
    if len(distinct) == 1:
        ax.bar(distinct, len(values), width=0.05)
        ax.set(xticks=distinct, xlim=(distinct[0] - 0.5, distinct[0] + 0.5))
    else:
        ax.hist(values, bins=min(40, max(len(distinct), 1)))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return label_axes(ax, output, "runs")


def _sensitivity(sweep: Sweep, output: str, user_ax: Axes | None) -> Axes:
    if sweep.sensitivity is None:
        raise InputError("Sobol indices need a design of `kind` `saltelli`")
    [ax], rows = axes(user_ax), sweep.sensitivity.frame.filter(pl.col("output") == output)
    # The columns before `output` say which combination of the sweep's lists a row is for.
    lists = rows.columns[: rows.columns.index("output")]
    names = [", ".join([row["parameter"], *(f"{key} = {row[key]}" for key in lists)]) for row in rows.to_dicts()]
    for shift, index, label in [(-0.2, "s1", "alone (s1)"), (0.2, "st", "with interactions (st)")]:
        y = np.arange(rows.height) + shift
        ax.barh(y, _numbers(rows[index]), height=0.38, label=label)
        ax.hlines(y, _numbers(rows[f"{index}_low"]), _numbers(rows[f"{index}_high"]), color="black", linewidth=1)
    ax.set_yticks(range(rows.height), map(escape_math, names))
    ax.invert_yaxis()
    legend_beside(ax)
    return label_axes(ax, f"share of the variance of {output}", "", "Sobol indices, and their 95 % intervals")


def _numbers(column: pl.Series) -> NDArray[np.float64]:
    return column.cast(pl.Float64).to_numpy()


_PLOTTERS: dict[str, Callable[[Sweep, str, Axes | None], Axes]] = {
    "curves": _curves,
    "line": _line,
    "heatmap": _heatmap,
    "scatter": _scatter,
    "histogram": _histogram,
    "sensitivity": _sensitivity,
}
