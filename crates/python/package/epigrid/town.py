"""The `town` model as functions on NumPy arrays. Row 0 is the top.

| Label | Cell | Text |
| --- | --- | --- |
| 0 | empty | `.` |
| 1 | water | `w` |
| 2 | medical facility | `M` |
| 5 | healthy | `h` |
| 6 | vaccinated or recovered | `H` |
| 10 | infected | `i` |
| 20 | dead | `x` |

A parameter that is left out has the model's default.
"""

from __future__ import annotations

import secrets
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from ._simulation import Simulation
from ._source import Source, drop_none

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["map2colormap", "map2fancy_image", "map2txt", "mapInit", "virusMove"]

_Seed = int | np.random.Generator | None
_SEED_BITS = 53
_LEGEND = Source("town").load({}).legend
_SYMBOLS = {look.label: look.symbol for look in _LEGEND}


def mapInit(
    height: int,
    width: int,
    p_w: float | None = None,
    p_m: float | None = None,
    p_h: float | None = None,
    p_v: float | None = None,
    p_ii: float | None = None,
    *,
    seed: _Seed = None,
) -> NDArray[np.int64]:
    """Makes a random town of `height` rows and `width` columns.

    Args:
        p_w: The probability that a cell is water.
        p_m: The probability that one of the other cells is a medical facility.
        p_h: The probability that one of the remaining cells holds a person.
        p_v: The probability that a person is vaccinated.
        p_ii: The probability that a person, vaccinated or not, is infected.
        seed: A number, or a NumPy generator to draw one from. Without it, each call gives another town.
    """
    params: dict[str, Any] = drop_none(p_w=p_w, p_m=p_m, p_h=p_h, p_v=p_v, p_ii=p_ii)
    return Simulation("town", seed=_resolve_seed(seed), height=height, width=width, **params).grid.astype(np.int64)


def virusMove(
    grid: ArrayLike,
    p_d: float | None = None,
    p_r: float | None = None,
    p_i: float | None = None,
    d_e: float | None = None,
    *,
    vaccine_efficacy: float | None = None,
    care_radius: float | None = None,
    care_p_d: float | None = None,
    care_p_r: float | None = None,
    seed: _Seed = None,
) -> NDArray[Any]:
    """Makes one step: cases die, recover, and infect. Returns a new array of the same type, and leaves `grid` as it is.

    Args:
        p_d: The probability that a case dies.
        p_r: The probability that a case who does not die recovers.
        p_i, d_e: A case infects a healthy person at distance d with probability `p_i` · exp(−d² / `d_e`²).
        vaccine_efficacy: The share by which that probability is lower for label 6, the recovered included.
        care_radius, care_p_d, care_p_r: Within this distance of a facility, these probabilities replace the usual ones.
        seed: A number, or a NumPy generator to draw one from. Without it, each call has fresh randomness. In a loop,
            pass a generator: the same number and grid always give the same step.
    """
    cells = _checked_grid(grid)
    params: dict[str, Any] = drop_none(p_d=p_d, p_r=p_r, p_i=p_i, d_e=d_e, vaccine_efficacy=vaccine_efficacy)
    params |= drop_none(care_radius=care_radius, care_p_d=care_p_d, care_p_r=care_p_r)
    simulation = Simulation("town", seed=_resolve_seed(seed), max_steps=1, map=cells, **params)
    simulation.step()
    return simulation.grid.astype(cells.dtype)


def map2txt(grid: ArrayLike) -> str:
    """Prints the map, with a character for a cell and a line for a row, and returns it as a string."""
    text = "\n".join("".join(_SYMBOLS[label] for label in row) for row in _checked_grid(grid).tolist())
    print(text)
    return text


def map2colormap(grid: ArrayLike, ax: Axes | None = None, *, legend: bool = True) -> Figure:
    """Draws each cell as a square of its colour, into `ax` if one is given, and returns the matplotlib figure."""
    from ._plot_grid import draw_colormap

    return draw_colormap(_checked_grid(grid), _LEGEND, ax, legend)


def map2fancy_image(grid: ArrayLike, ax: Axes | None = None, *, legend: bool = True) -> Figure:
    """Draws people as circles and facilities as red crosses, into `ax` if one is given, and returns the figure."""
    from ._plot_grid import draw_fancy

    return draw_fancy(_checked_grid(grid), _LEGEND, ax, legend)


def _resolve_seed(seed: _Seed) -> int:
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(1 << _SEED_BITS))
    return secrets.randbits(_SEED_BITS) if seed is None else seed


def _checked_grid(grid: ArrayLike) -> NDArray[Any]:
    try:
        cells = np.asarray(grid)
    except ValueError:
        raise InputError("the rows of a grid must be equally long") from None
    if cells.ndim != 2 or cells.size == 0 or cells.dtype.kind not in "iuf":
        raise InputError(
            f"a grid is rows and columns of labels, not an array of {cells.dtype} with shape {cells.shape}"
        )
    unknown = np.argwhere(~np.isin(cells, list(_SYMBOLS)))
    if len(unknown):
        row, column = unknown[0]
        known = ", ".join(f"{look.label} ({look.name})" for look in sorted(_LEGEND, key=lambda look: look.label))
        raise InputError(f"{cells[row, column]}, in row {row} and column {column}, is no label of `town`: {known}")
    return cells
