"""Compares initial states by their growth, stability, entropy and equilibrium."""

import polars as pl
from matplotlib.figure import Figure

from . import style
from .finding import Finding, Row
from .runner import ExperimentRunner, Results

MIN_RUNS = 5
"""A mean over fewer runs than this is not drawn."""
LAST_STEPS = 50

# For each panel: the column that it plots, its title, and the label of its y axis.
MEASURES = (
    ("prevalence", "Active cases", "Share of people"),
    ("growth", "Growth, in the first steps", "Change in active cases"),
    ("stability", "Stability", "People whose state stays"),
    ("entropy", "Entropy", "Bits"),
    ("reached_equilibrium", "Equilibrium", "Runs that have reached it"),
)


def _steps_with_cases(results: Results, name: pl.Expr) -> pl.DataFrame:
    """One row for each step at which a run still had cases. `name` labels the run's initial state."""
    runs = results.table("runs").with_columns(name=name)
    runs = runs.select("point", "replica", "name", "people", "immune_steps", "extinct")
    series = results.table("series/*").select(
        "point", "replica", "step", "active", "growth", "stability", "entropy", "equilibrium"
    )
    steps = series.filter(pl.col("active") > 0).join(runs, on=["point", "replica"], maintain_order="left")
    return steps.with_columns(
        prevalence=pl.col("active") / pl.col("people"),
        reached_equilibrium=pl.col("equilibrium").cast(pl.Float64).cum_max().over("point", "replica"),
    )


def _draw(steps: pl.DataFrame) -> Figure:
    figure, (*axes, legend_panel) = style.panels(2, 3)
    for panel, (column, title, unit) in zip(axes, MEASURES, strict=True):
        values = pl.col(column)
        for index, ((name,), start) in enumerate(steps.group_by("name", maintain_order=True)):
            means = start.group_by("step").agg(
                n=values.count(), value_mean=values.mean(), value_se=values.std() / values.count().sqrt()
            )
            means = means.filter(pl.col("n") >= MIN_RUNS).with_columns(style.interval("value"))
            style.curve(panel, means, "step", index, str(name), dots=False)
        panel.set(title=title, xlabel="Step", ylabel=unit)
        if column != "entropy":
            style.percent_axis(panel, unit)
    axes[1].set(xlim=(0, 40))
    legend_panel.axis("off")
    legend_panel.legend(*axes[0].get_legend_handles_labels(), loc="center", title="Start")
    return figure


def _table(steps: pl.DataFrame) -> list[Row]:
    """One row per initial state: the early growth of all runs, and late means of the runs that did not die out."""
    late = (pl.col("step") > steps["step"].to_numpy().max() - LAST_STEPS) & ~pl.col("extinct")
    starts = steps.group_by("name", maintain_order=True).agg(
        *(pl.col(column).filter(late).mean() for column in ("prevalence", "stability", "entropy", "equilibrium")),
        growth=pl.col("growth").filter(pl.col("step") == 1).mean(),
        died=pl.col("extinct").filter(pl.col("step") == 0).mean(),
    )
    return [
        {
            "Start": start["name"],
            "Growth at step 1": style.percent(start["growth"]),
            "Died out": style.percent(start["died"]),
            "Active": "" if start["prevalence"] is None else style.percent(start["prevalence"], 1),
            "Stability": "" if start["stability"] is None else style.percent(start["stability"], 1),
            "Entropy": "" if start["entropy"] is None else f"{start['entropy']:.2f}",
            "In equilibrium": "" if start["equilibrium"] is None else style.percent(start["equilibrium"]),
        }
        for start in starts.iter_rows(named=True)
    ]


def communities(runner: ExperimentRunner) -> Finding:
    community = pl.when(pl.col("density") == pl.min("density")).then(pl.lit("Village")).otherwise(pl.lit("City"))
    steps = _steps_with_cases(runner.run("communities"), pl.format("{}, {} cases", community, "initial_infected"))
    immunity = pl.col("immune_steps")
    named = steps.sort(immunity, maintain_order=True).with_columns(
        name=pl.format("{}, immune for {}", "name", immunity.cast(pl.Int64))
    )
    return Finding(_draw(steps.filter(immunity == immunity.min())), _table(named))


def placements(runner: ExperimentRunner) -> Finding:
    start = pl.col("start").cast(pl.String)
    steps = pl.concat(_steps_with_cases(runner.run(name), start) for name in ("start-places", "start-edge"))
    return Finding(_draw(steps), _table(steps))
