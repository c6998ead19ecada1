"""Draws the README's map of risk, from the experiment in docs/risk-maps.md."""

import tempfile
import tomllib
from pathlib import Path

import numpy as np
import rasterio
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure

from .runner import ROOT, run_epigrid

DAY = 60
GREYS = LinearSegmentedColormap.from_list("greys", ["#e6eaee", "#8c98a5", "#17202a"])


def draw(figures: Path) -> None:
    text = (ROOT / "docs" / "risk-maps.md").read_text(encoding="utf-8").split("```toml\n")[1].split("```")[0]
    experiment = tomllib.loads(text)
    population = ROOT / experiment["params"]["population"]
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "flu.toml"), Path(scratch, "flu")
        file.write_text(text, encoding="utf-8")
        run_epigrid("run", file, "--out", out, f"--set=population={population}", "--set=replicas=200")
        run_epigrid("maps", out, "--point=1", f"--by={DAY}", "--tif")
        with rasterio.open(population) as hosts, rasterio.open(out / "maps" / "point-1-risk.tif") as mapped:
            people, risk = hosts.read(1), mapped.read(1)

    figure, (rows, columns) = Figure(figsize=(8, 4.4), layout="constrained"), np.nonzero(people)
    panels = (
        (people, GREYS, LogNorm(3, 2500), "People in the cell", [10.0, 100, 1000], "{x:,.0f}"),
        (risk, "YlOrRd", Normalize(0, 1), f"Risk of a case by day {DAY}", [0, 0.5, 1], "{x:.1f}"),
    )
    for axes, (values, colors, norm, label, ticks, form) in zip(figure.subplots(1, 2), panels, strict=True):
        image = axes.imshow(np.ma.masked_where(people == 0, values), cmap=colors, norm=norm, interpolation="nearest")
        axes.contour(people > 0, [0.5], colors="#8c98a5", linewidths=0.5)
        axes.set(xlim=(columns.min() - 3, columns.max() + 3), ylim=(rows.max() + 3, rows.min() - 3))
        axes.set_axis_off()
        bar = figure.colorbar(image, ax=axes, orientation="horizontal", shrink=0.6, aspect=28, pad=0.01, label=label)
        bar.set_ticks(ticks, labels=[form.format(x=tick) for tick in ticks])
        bar.minorticks_off()
    row, column = experiment["states"]["infectious"]["initial_at"]
    figure.axes[0].plot(column, row, "o", color="#bd0026", markersize=5)
    figure.axes[0].annotate("First cases", (column, row), (6, -3), textcoords="offset points", color="#bd0026")
    figure.savefig(figures / "risk-map.png", dpi=100)
