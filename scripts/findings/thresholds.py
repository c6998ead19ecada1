"""The epidemic and herd-immunity thresholds, which are those of bond and site percolation."""

import polars as pl
from matplotlib.axes import Axes

from . import scaling, style
from .finding import Check, Finding
from .runner import ExperimentRunner

TOLERANCE = 0.002
P_C = 0.59274605
"""The threshold p_c of site percolation with four neighbours. With eight neighbours it is 1 − p_c."""

# Name, experiment, swept parameter, axis label (ending in the parameter's symbol), and known values by neighbourhood.
THRESHOLDS = (
    ("Epidemic", "epidemic-threshold", "p_infect", "Chance of infection, T", {"von_neumann": 0.5, "moore": 0.250368}),
    ("Herd immunity", "herd-immunity", "p_immune", "Share immune, q", {"von_neumann": 1 - P_C, "moore": P_C}),
)


def _spanning_counts(points: pl.DataFrame) -> scaling.SpanningCounts:
    columns = points.select("width", "p", "replicas", spanned=(pl.col("y") * pl.col("replicas")).round())
    return scaling.SpanningCounts(*columns.cast(pl.Float64).to_numpy().T)


def _draw(raw: Axes, collapsed: Axes, points: pl.DataFrame, threshold: float) -> None:
    spans = _spanning_counts(points)
    points = points.with_columns(x=scaling.scaling_variable(spans.side, spans.p, threshold))
    for index, ((side,), grid) in enumerate(points.group_by("width", maintain_order=True)):
        style.curve(raw, grid, "p", index, f"L = {side}")
        style.curve(collapsed, grid, "x", index, f"L = {side}")


def study(runner: ExperimentRunner) -> Finding:
    figure, axes = style.panels(2, 4, same_y=True)
    finding, columns = Finding(figure), zip(axes[:4], axes[4:], strict=True)
    for name, experiment, parameter, label, known in THRESHOLDS:
        summary = runner.run(experiment).table_of_ended_runs("summary")
        summary = summary.rename({parameter: "p", "spanned_mean": "y", "spanned_low": "low", "spanned_high": "high"})
        for neighborhood, neighbors in style.NEIGHBORS.items():
            points = summary.filter(neighborhood=neighborhood)
            fit = scaling.estimate(_spanning_counts(points), runner.bootstrap_resamples)
            quantity = f"{name}, {neighbors} neighbours"
            finding.checks.append(Check(quantity, known[neighborhood], fit.threshold, fit.error, TOLERANCE, digits=5))
            finding.table.append(
                {
                    "Threshold": quantity,
                    "Estimate": f"{fit.threshold:.5f}",
                    "Standard error": f"{fit.error:.5f}",
                    "Systematic error": f"{fit.systematic:.5f}",
                    "χ² per degree of freedom": f"{fit.reduced_chi_squared:.1f}",
                }
            )
            raw, collapsed = next(columns)
            _draw(raw, collapsed, points, fit.threshold)
            raw.axvline(known[neighborhood], **style.THEORY_LINE, label="Known threshold")
            raw.set(title=quantity.replace(", ", ",\n"), xlabel=label)
            collapsed.set(xlabel=f"({label[-1]} − {fit.threshold:.4f}) $L^{{3/4}}$")
    for first in axes[::4]:
        style.percent_axis(first, "Runs that span the grid")
    style.legend(figure)
    return finding
