"""Draws a grid of labels using any model's legend. The cell in row y and column x is centred on (x, y)."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, AffineDeltaTransform
from numpy.typing import NDArray

from ._figure import Color, axes, escape_math, figure_of, legend_beside, to_color
from ._native import Look

# Lengths are in cells.
_RADIUS = 0.43
_STROKE = 0.1
_BOLD_STROKE = 0.28
_PALE_LUMINANCE = 0.8
"""A circle brighter than this would be invisible on white without an outline."""
_WHITE = (255, 255, 255)


def _plus(arm: float, stroke: float) -> Path:
    half = stroke / 2
    corners = [complex(x, y) * 1j**turn for turn in range(4) for x, y in [(arm, -half), (arm, half), (half, half)]]
    return Path([(corner.real, corner.imag) for corner in [*corners, corners[0]]], closed=True)


def _crossed_circle() -> Path:
    # The inner circle runs the other way round, which makes it a hole.
    hole = Path.circle(radius=_RADIUS - _STROKE).transformed(Affine2D().scale(1, -1))
    cross = _plus(_RADIUS - _STROKE / 2, _STROKE).transformed(Affine2D().rotate_deg(45))
    return Path.make_compound_path(Path.circle(radius=_RADIUS), hole, cross)


_SHAPES = {
    "circle": Path.circle(radius=_RADIUS),
    "plus": _plus(_RADIUS, _BOLD_STROKE),
    "crossed_circle": _crossed_circle(),
}


def draw_colormap(grid: NDArray[Any], legend: list[Look], user_ax: Axes | None, with_legend: bool) -> Figure:
    ax = _paint(grid, {look.label: look.color for look in legend}, user_ax)
    if with_legend:
        _add_legend(ax, legend, [_legend_marker("s", to_color(look.color), outlined=True) for look in legend])
    return figure_of(ax)


def draw_fancy(grid: NDArray[Any], legend: list[Look], user_ax: Axes | None, with_legend: bool) -> Figure:
    ax = _paint(grid, {look.label: look.ink if look.shape == "square" else _WHITE for look in legend}, user_ax)
    for label, look in {look.label: look for look in legend if look.shape != "square"}.items():
        symbols = PathCollection(
            [_SHAPES[look.shape]],
            offsets=np.argwhere(grid == label)[:, ::-1],
            offset_transform=ax.transData,
            transform=AffineDeltaTransform(ax.transData),  # type: ignore[arg-type]
            facecolors=[to_color(look.ink)],
            edgecolors="grey" if _is_pale(look) else "none",
            linewidths=0.5,
            snap=False,
        )
        ax.add_collection(symbols, autolim=False)
    if with_legend:
        markers = [_legend_marker(_SHAPES.get(look.shape, "s"), to_color(look.ink), _is_pale(look)) for look in legend]
        _add_legend(ax, legend, markers)
    return figure_of(ax)


STYLES = {"colormap": draw_colormap, "fancy": draw_fancy}


def _paint(grid: NDArray[Any], colors: dict[int, tuple[int, int, int]], user_ax: Axes | None) -> Axes:
    height, width = grid.shape
    cell = min(7 / width, 6 / height, 0.6)
    [ax] = axes(user_ax, size=(max(width * cell, 1) + 3.2, max(height * cell + 0.6, 2.4)))
    palette = np.zeros((max(colors) + 1, 3), np.uint8)
    palette[list(colors)] = list(colors.values())
    ax.imshow(palette[grid.astype(np.uint8)], origin="upper", aspect="equal", interpolation="nearest")
    ax.grid(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return ax


def _is_pale(look: Look) -> bool:
    return bool(np.dot(to_color(look.ink), (0.299, 0.587, 0.114)) > _PALE_LUMINANCE)


def _legend_marker(marker: Path | str, color: Color, outlined: bool) -> Line2D:
    return Line2D([], [], ls="", marker=marker, ms=10, color=color, mec="grey", mew=0.5 if outlined else 0)


def _add_legend(ax: Axes, legend: list[Look], markers: list[Line2D]) -> None:
    """Kinds of cell that have the same label get a single legend entry."""
    by_label = {look.label: key for look, key in zip(legend, markers, strict=True)}
    names = [escape_math(" or ".join(look.name for look in legend if look.label == label)) for label in by_label]
    legend_beside(ax, list(by_label.values()), names)
