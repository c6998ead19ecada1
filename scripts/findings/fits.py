"""The fits to real outbreaks in docs/calibration.md. Their counts are not in the repository."""

import json
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from . import style
from .finding import Row, markdown, rewrite
from .lab import ROOT, Lab, Results, epigrid

# The file of counts, the title, and what is counted.
OUTBREAKS = {
    "school": ("school_influenza_1978.csv", "A boarding school, 1978", "Boys in bed"),
    "italy": ("italy_covid_2020.csv", "Italy, 2020", "New cases a day"),
}


def rows(result: dict[str, Any]) -> list[Row]:
    found = {f"`{one['parameter']}`": "{q50:.3g} ({q05:.3g} to {q95:.3g})".format(**one) for one in result["posterior"]}
    for heading, score in (("Fitted days", result["fitted"]), ("Held-out days", result["held_out"])):
        if score:
            inside = f"{score['inside']} of {score['observations']}"
            found[heading] = f"A miss of {style.percent(score['miss'])}; {inside} in the 90 % band"
    found["Effective sample size"] = f"{result['effective_sample_size']:.0f}, after {result['runs']:,} runs"
    found["Warnings"] = " ".join(result["warnings"]) or "None"
    return [{"Quantity": name, "Median (90 % interval), or result": value} for name, value in found.items()]


def draw(panel: Axes, fit: pl.DataFrame) -> None:
    fit = fit.with_columns(pl.col("date").str.to_date())
    panel.fill_between(fit["date"], fit["q05"], fit["q95"], color=style.COLORS[0], alpha=0.25, lw=0, label="90 % band")
    panel.plot(fit["date"], fit["q50"], color=style.COLORS[0], label="Median run")
    for held_out, color, label in ((False, "black", "Fitted counts"), (True, style.COLORS[3], "Held out")):
        counts = fit.filter(held_out=held_out)
        panel.plot(
            counts["date"].to_numpy(), counts["observed"], "x" if held_out else "o", ms=2.5, c=color, label=label
        )
    locator = AutoDateLocator(maxticks=8)
    panel.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, show_offset=False))


def publish(counts: Path, lab: Lab, figures: Path, docs: Path) -> None:
    figure, panels = style.panels(1, len(OUTBREAKS))
    for panel, (name, (file, title, counted)) in zip(panels, OUTBREAKS.items(), strict=True):
        experiment, out = ROOT / "experiments" / "real" / f"{name}.toml", lab.folder / name
        flags = ["--out", str(out), f"--set=calibrate.data={counts / file}", "--json", *lab.flags(name)]
        table = rows(json.loads(epigrid("calibrate", experiment, *flags)))
        print(markdown(table))
        rewrite(docs / "calibration.md", name, table)
        draw(panel, Results(out).table("fit"))
        panel.set(title=title, ylabel=counted)
    style.legend(figure)
    style.save(figure, figures / "fits.png")
