"""Colours, layout and number formats that all figures and tables share."""

from pathlib import Path
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from PIL import Image

# Okabe and Ito's palette, whose colours stay distinct with any colour blindness. Each curve also has its own marker.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7")
MARKERS = "os^Dv"
THEORY_LINE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.9}

NEIGHBORS = {"von_neumann": 4, "moore": 8}
Z95 = 1.96

matplotlib.rcParams.update(
    {
        "figure.dpi": 120,
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e8e8e8",
        "legend.frameon": False,
        "lines.linewidth": 1.4,
        "lines.markersize": 3.5,
    }
)


def panels(rows: int, columns: int, *, same_y: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, 0.9 + 2.4 * rows), layout="constrained")
    figure.subplots(rows, columns, sharey=same_y)
    return figure, figure.axes


def interval(column: str) -> list[pl.Expr]:
    """The columns `y`, `low` and `high` that `curve` draws, from a summary column's mean and its 95 % interval."""
    mean, half = pl.col(f"{column}_mean"), Z95 * pl.col(f"{column}_se")
    return [mean.alias("y"), (mean - half).alias("low"), (mean + half).alias("high")]


def curve(axes: Axes, data: pl.DataFrame, x: str, index: int, label: str, *, dots: bool = True) -> None:
    """Draws the column `y`, with a band from `low` to `high`. `index` selects the colour and the marker."""
    data = data.sort(x)
    axes.fill_between(data[x], data["low"], data["high"], color=COLORS[index], alpha=0.22, linewidth=0)
    every = 1 if dots else (0.04 * index, 0.2)
    axes.plot(data[x], data["y"], color=COLORS[index], marker=MARKERS[index], markevery=every, label=label)


def percent_axis(axes: Axes, label: str) -> None:
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:zg}".replace("-", "−")))
    axes.set_ylabel(f"{label} (%)")


def legend(figure: Figure, title: str | None = None) -> None:
    """Adds one legend for the whole figure, from the curves of its first panel."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), title=title)


def percent(share: float, digits: int = 0) -> str:
    return f"{100 * share:.{digits}f} %".replace("-", "−")


def save(figure: Figure, path: Path) -> None:
    """Saves a palette PNG, which is a third of the size of a full-colour one."""
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
