"""Control on a map: the radius of culling, and where to vaccinate first."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from . import style
from .finding import Finding
from .made_up_maps import SIDE
from .runner import ExperimentRunner, run_epigrid

STRATEGIES = {"cities": "Cities first", "front": "The front", "anyone": "Anyone"}
MAPPED_DOSES = 2000


def culling(runner: ExperimentRunner) -> Finding:
    summary = runner.run("culling").table("summary").with_columns(style.interval("trees_lost"))
    figure, (axes,) = style.panels(1, 1)
    table = []
    for index, ((capacity,), own) in enumerate(summary.group_by("cull.capacity", maintain_order=True)):
        style.curve(axes, own, "cull.radius", index, f"{capacity:,}")
        best, lost = own.sort("y").row(0, named=True), own["y"]
        table.append(
            {
                "Trees a day": f"{capacity:,}",
                "Best radius, km": f"{best['cull.radius']:g}",
                "Trees lost there": f"{best['y']:,.0f} ± {best['high'] - best['y']:,.0f}",
                "At the smallest radius": f"{lost[0]:,.0f}",
                "At the largest": f"{lost[-1]:,.0f}",
            }
        )
    axes.set(xlabel="Radius of culling (km)", ylabel="Trees lost, to the disease or the saw", ylim=0)
    style.legend(figure, "Trees felled a day, at most")
    return Finding(figure, table)


def cities_or_front(runner: ExperimentRunner) -> Finding:
    results = runner.run("cities-or-front")
    summary = results.table("summary").with_columns(style.interval("attack_rate"))
    by_strategy = [
        summary.filter(pl.col(f"{name}.capacity") > 0).rename({f"{name}.capacity": "doses"}) for name in STRATEGIES
    ]
    mapped = [own.filter(doses=MAPPED_DOSES)["point"].item() for own in by_strategy]
    run_epigrid("maps", results.folder, *(f"--point={point}" for point in mapped))

    figure = Figure(figsize=(9, 6), layout="constrained")
    curves, *maps = figure.subplot_mosaic("aaa;bcd").values()
    for index, (label, own, point, axes) in enumerate(zip(STRATEGIES.values(), by_strategy, mapped, maps, strict=True)):
        style.curve(curves, own, "doses", index, label)
        cells, risk = results.table("maps").filter(point=point), np.full((SIDE, SIDE), np.nan)
        risk[cells["row"], cells["column"]] = cells["risk"]
        image = axes.imshow(risk, cmap="YlOrRd", vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(f"{label}, {MAPPED_DOSES:,} doses a day")
        axes.set_axis_off()
    figure.colorbar(image, ax=maps, label="Risk of a case in the cell", shrink=0.8)
    curves.set(xlabel="Doses a day")
    style.percent_axis(curves, "Attack rate")
    curves.legend()
    table = [
        {"Doses a day": f"{doses:,}"}
        | {label: style.percent(own["y"][row], 1) for label, own in zip(STRATEGIES.values(), by_strategy, strict=True)}
        for row, doses in enumerate(by_strategy[0]["doses"])
    ]
    return Finding(figure, table)
