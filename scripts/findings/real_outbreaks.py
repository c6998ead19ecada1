"""Fits the two real outbreaks of docs/calibration.md. Their case counts are not in the repository."""

import json
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from . import style
from .finding import Row, markdown_table, replace_table
from .runner import ROOT, ExperimentRunner, Results, run_epigrid

# For each outbreak: the file of counts, the panel's title, and the label of its y axis.
OUTBREAKS = {
    "school": ("school_influenza_1978.csv", "A boarding school, 1978", "Boys in bed"),
    "italy": ("italy_covid_2020.csv", "Italy, 2020", "New cases a day"),
}


def table_rows(result: dict[str, Any]) -> list[Row]:
    cells = {f"`{row['parameter']}`": "{q50:.3g} ({q05:.3g} to {q95:.3g})".format(**row) for row in result["posterior"]}
    for heading, score in (("Fitted days", result["fitted"]), ("Held-out days", result["held_out"])):
        if score:
            inside = f"{score['inside']} of {score['observations']}"
            cells[heading] = f"A miss of {style.percent(score['miss'])}; {inside} in the 90 % band"
    cells["Effective sample size"] = f"{result['effective_sample_size']:.0f}, after {result['runs']:,} runs"
    cells["Warnings"] = " ".join(result["warnings"]) or "None"
    return [{"Quantity": name, "Median (90 % interval), or result": value} for name, value in cells.items()]


def draw(panel: Axes, fit: pl.DataFrame) -> None:
    fit = fit.with_columns(pl.col("date").str.to_date())
    panel.fill_between(fit["date"], fit["q05"], fit["q95"], color=style.COLORS[0], alpha=0.25, lw=0, label="90 % band")
    panel.plot(fit["date"], fit["q50"], color=style.COLORS[0], label="Median run")
    for held_out, color, label in ((False, "black", "Fitted counts"), (True, style.COLORS[3], "Held out")):
        counts = fit.filter(held_out=held_out)
        marker = "x" if held_out else "o"
        panel.plot(counts["date"].to_numpy(), counts["observed"], marker, ms=2.5, c=color, label=label)
    locator = AutoDateLocator(maxticks=8)
    panel.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, show_offset=False))


def publish(counts: Path, runner: ExperimentRunner, figures: Path, docs: Path) -> None:
    figure, panels = style.panels(1, len(OUTBREAKS))
    for panel, (name, (file, title, y_label)) in zip(panels, OUTBREAKS.items(), strict=True):
        experiment, out = ROOT / "experiments" / "real" / f"{name}.toml", runner.folder / name
        flags = ["--out", str(out), f"--set=calibrate.data={counts / file}", "--json", *runner.flags(name)]
        table = table_rows(json.loads(run_epigrid("calibrate", experiment, *flags)))
        print(markdown_table(table))
        replace_table(docs / "calibration.md", name, table)
        draw(panel, Results(out).table("fit"))
        panel.set(title=title, ylabel=y_label)
    style.legend(figure)
    style.save(figure, figures / "fits.png")
