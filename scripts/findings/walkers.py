"""`walkers`: crowding, avoidance, and how a deadlier virus burns itself out."""

import polars as pl
from matplotlib.axes import Axes

from . import style
from .finding import Finding
from .lab import Lab

MOVEMENTS = {"random": "Walking at random", "still": "Standing still", "avoid": "Avoiding"}
OUTCOMES = {"attack_rate": "People infected", "death_rate": "People who die"}


def _summary(lab: Lab, experiment: str) -> pl.DataFrame:
    """With deaths as a share of the people, and `crowd`, the percentage of cells that they take."""
    people = pl.col("people")
    summary = lab.run(experiment).finished("summary")
    return summary.with_columns(
        death_rate_mean=pl.col("deaths_mean") / people,
        death_rate_se=pl.col("deaths_se") / people,
        crowd=100 * people / (pl.col("width") * pl.col("height")),
    )


def _draw(axes: list[Axes], sweep: pl.DataFrame, x: str, index: int, label: str) -> None:
    for panel, (column, name) in zip(axes, OUTCOMES.items(), strict=True):
        style.curve(panel, sweep.with_columns(style.interval(column)), x, index, label)
        style.percent_axis(panel, name)


def crowding(lab: Lab) -> Finding:
    summary = _summary(lab, "crowding")
    figure, axes = style.panels(1, 2)
    finding = Finding(figure)
    for index, (movement, name) in enumerate(MOVEMENTS.items()):
        sweep = summary.filter(movement=movement)
        _draw(axes, sweep, "crowd", index, name)
        shown = sweep.filter(pl.col("crowd").round().is_in([20.0, 30.0, 40.0, 50.0, 60.0, 70.0]))
        cells = {
            f"{crowd:.0f} % full": style.percent(rate) for crowd, rate in shown["crowd", "attack_rate_mean"].rows()
        }
        finding.table.append({"People infected": name, **cells})
    for panel in axes:
        panel.set(xlabel="Cells that hold a person (%)")
    style.legend(figure)
    return finding


def virulence(lab: Lab) -> Finding:
    summary = _summary(lab, "virulence")
    figure, axes = style.panels(1, 2)
    finding = Finding(figure)
    for index, ((crowd,), sweep) in enumerate(summary.group_by("crowd", maintain_order=True)):
        _draw(axes, sweep, "damage", index, f"{crowd:.0f} % of cells hold a person")
        worst, harshest = (sweep.sort(column).row(-1, named=True) for column in ("death_rate_mean", "damage"))
        finding.table.append(
            {
                "Cells that hold a person": f"{crowd:.0f} %",
                "The `damage` that kills most": f"{worst['damage']:g}",
                "People who then die": style.percent(worst["death_rate_mean"]),
                f"Who die at {harshest['damage']:g}": style.percent(harshest["death_rate_mean"]),
            }
        )
    for panel in axes:
        panel.set(xlabel="Health lost on a day of illness, damage")
    style.legend(figure)
    return finding
