"""Studies of `walkers`: the effects of crowding, of avoidance and of virulence."""

import polars as pl
from matplotlib.axes import Axes

from . import style
from .finding import Finding
from .runner import ExperimentRunner

MOVEMENTS = {"random": "Walking at random", "still": "Standing still", "avoid": "Avoiding"}
OUTCOMES = {"attack_rate": "People infected", "death_rate": "People who die"}


def _summary(runner: ExperimentRunner, experiment: str) -> pl.DataFrame:
    """The summary, plus `death_rate` (deaths as a share of people) and `crowd` (the percentage of occupied cells)."""
    people = pl.col("people")
    summary = runner.run(experiment).table_of_ended_runs("summary")
    return summary.with_columns(
        death_rate_mean=pl.col("deaths_mean") / people,
        death_rate_se=pl.col("deaths_se") / people,
        crowd=100 * people / (pl.col("width") * pl.col("height")),
    )


def _draw(axes: list[Axes], sweep: pl.DataFrame, x: str, index: int, label: str) -> None:
    for panel, (column, name) in zip(axes, OUTCOMES.items(), strict=True):
        style.curve(panel, sweep.with_columns(style.interval(column)), x, index, label)
        style.percent_axis(panel, name)


def crowding(runner: ExperimentRunner) -> Finding:
    summary = _summary(runner, "crowding")
    figure, axes = style.panels(1, 2)
    finding = Finding(figure)
    for index, (movement, name) in enumerate(MOVEMENTS.items()):
        sweep = summary.filter(movement=movement)
        _draw(axes, sweep, "crowd", index, name)
        shown = sweep.filter(pl.col("crowd").round().is_in([20.0, 30.0, 40.0, 50.0, 60.0, 70.0]))
        rates = shown["crowd", "attack_rate_mean"].rows()
        cells = {f"{crowd:.0f} % full": style.percent(rate) for crowd, rate in rates}
        finding.table.append({"People infected": name, **cells})
    for panel in axes:
        panel.set(xlabel="Cells that hold a person (%)")
    style.legend(figure)
    return finding


def virulence(runner: ExperimentRunner) -> Finding:
    summary = _summary(runner, "virulence")
    figure, axes = style.panels(1, 2)
    finding = Finding(figure)
    for index, ((crowd,), sweep) in enumerate(summary.group_by("crowd", maintain_order=True)):
        _draw(axes, sweep, "damage", index, f"{crowd:.0f} % of cells hold a person")
        deadliest, max_damage = (sweep.sort(column).row(-1, named=True) for column in ("death_rate_mean", "damage"))
        finding.table.append(
            {
                "Cells that hold a person": f"{crowd:.0f} %",
                "The `damage` that kills most": f"{deadliest['damage']:g}",
                "Deaths at that `damage`": style.percent(deadliest["death_rate_mean"]),
                f"Deaths at {max_damage['damage']:g}": style.percent(max_damage["death_rate_mean"]),
            }
        )
    for panel in axes:
        panel.set(xlabel="Health lost on a day of illness, damage")
    style.legend(figure)
    return finding
