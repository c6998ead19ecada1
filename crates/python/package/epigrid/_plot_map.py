"""Draws a map of risk."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ._figure import axes, figure_of, label_axes


def draw_map(maps: dict[str, NDArray[Any]], column: str, point: int, user_ax: Axes | None) -> Figure:
    """Cells that never had an infection are grey."""
    [ax] = axes(user_ax, size=(7, 5.6))
    values, labels, extent = np.ma.masked_where(maps["risk"] == 0, maps[column]), ("column", "row"), None
    if "x" in maps and min(values.shape) > 1:
        (left, right), (top, bottom) = _edges(maps["x"][0]), _edges(maps["y"][:, 0])
        labels, extent = ("x", "y"), (left, right, bottom, top)
    norms = {"risk": PowerNorm(0.5, 0, 1), "infections_mean": LogNorm() if values.count() else Normalize()}
    colors = colormaps["viridis"].with_extremes(bad="#e2e6eb")
    image = ax.imshow(values, cmap=colors, norm=norms.get(column), extent=extent, interpolation="nearest")
    figure_of(ax).colorbar(image, ax=ax, label=column)
    ax.grid(False)
    return figure_of(label_axes(ax, *labels, f"point {point}"))


def _edges(centers: NDArray[Any]) -> tuple[float, float]:
    half = (centers[1] - centers[0]) / 2
    return centers[0] - half, centers[-1] + half
