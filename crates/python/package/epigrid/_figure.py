"""matplotlib helpers that all plots share."""

from typing import Any, cast

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._errors import InputError

Color = tuple[float, float, float]
MAX_COLUMNS = 3


class _Figure(Figure):
    def _repr_mimebundle_(self, **_: Any) -> None:
        """Closes the figure when a notebook displays it, or pyplot would show it again at the end of the cell."""
        if "inline" in plt.get_backend():
            plt.close(self)


def new_figure(size: tuple[float, float]) -> Figure:
    return plt.figure(FigureClass=_Figure, figsize=size, layout="compressed")


def axes(user_ax: Axes | None, *, panels: int = 1, size: tuple[float, float] = (8, 4.4), **options: Any) -> list[Axes]:
    """Returns the user's axes if given, and otherwise the panels of a new figure."""
    if user_ax is not None:
        if panels > 1:
            raise InputError(f"this picture has {panels} panels, so it cannot be drawn into one `ax`")
        return [user_ax]
    columns = min(panels, MAX_COLUMNS)
    rows = -(-panels // columns)
    size = size if panels == 1 else (3.3 * columns, 2.9 * rows)
    made = list(new_figure(size).subplots(rows, columns, squeeze=False, **options).flat)
    for spare in made[panels:]:
        spare.remove()
    return made[:panels]


def figure_of(ax: Axes) -> Figure:
    return cast(Figure, ax.figure.figure)


def legend_beside(ax: Axes, *handles_and_labels: Any, **options: Any) -> None:
    ax.legend(*handles_and_labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, **options)


def to_color(channels: tuple[int, int, int]) -> Color:
    red, green, blue = channels
    return red / 255, green / 255, blue / 255


def escape_math(text: object) -> str:
    """Stops matplotlib from reading `$` in the user's text as the start of a formula."""
    return str(text).replace("$", r"\$")


def draw_band(ax: Axes, x: Any, low: Any, high: Any, color: Any) -> None:
    ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)


def label_axes(ax: Axes, x: str, y: str, title: str = "") -> Axes:
    ax.set(xlabel=escape_math(x), ylabel=escape_math(y))
    ax.set_title(title, loc="left", fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
