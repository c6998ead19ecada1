"""Reads and draws the bands of a calibration."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from . import style
from .runner import Results

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}


def dated(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col("date").str.to_date())


def by_series(results: Results) -> dict[str, pl.DataFrame]:
    return {str(name): rows for (name,), rows in dated(results.table("fit")).group_by("series", maintain_order=True)}


def draw(panel: Axes, rows: pl.DataFrame, *, labelled: bool = True) -> None:
    hidden, color = "" if labelled else "_", style.COLORS[0]
    for low, high, opacity, label in (("q05", "q95", 0.2, "90 % band"), ("q25", "q75", 0.35, "50 % band")):
        panel.fill_between(rows["date"], rows[low], rows[high], color=color, alpha=opacity, lw=0, label=hidden + label)
    panel.plot(rows["date"], rows["q50"], color=color, lw=1, label=f"{hidden}Median")
    locator = AutoDateLocator(minticks=3, maxticks=6)
    panel.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, show_offset=False))


def draw_counts(panel: Axes, rows: pl.DataFrame) -> None:
    panel.plot(rows["date"].to_numpy(), rows["observed"], "o", ms=1.8, c="black", label="Counts")
