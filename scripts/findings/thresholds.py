"""The epidemic and herd-immunity thresholds, which are those of bond and site percolation."""

import polars as pl
from matplotlib.axes import Axes

from . import scaling, style
from .finding import Check, Finding
from .lab import Lab

TOLERANCE = 0.002
SITE = 0.59274605
"""The share of open sites at which four neighbours percolate. With eight it is one less this."""

# The name, the experiment, its parameter, a label that ends in its symbol, and the known values by neighbourhood.
THRESHOLDS = (
    ("Epidemic", "epidemic-threshold", "p_infect", "Chance of infection, T", {"von_neumann": 0.5, "moore": 0.250368}),
    ("Herd immunity", "herd-immunity", "p_immune", "Share immune, q", {"von_neumann": 1 - SITE, "moore": SITE}),
)


def _spans(points: pl.DataFrame) -> scaling.Spans:
    columns = points.select("width", "p", "replicas", spanned=(pl.col("y") * pl.col("replicas")).round())
    return scaling.Spans(*columns.cast(pl.Float64).to_numpy().T)


def _draw(raw: Axes, collapsed: Axes, points: pl.DataFrame, threshold: float) -> None:
    spans = _spans(points)
    points = points.with_columns(x=scaling.scaled(spans.side, spans.p, threshold))
    for index, ((side,), grid) in enumerate(points.group_by("width", maintain_order=True)):
        style.curve(raw, grid, "p", index, f"L = {side}")
        style.curve(collapsed, grid, "x", index, f"L = {side}")


def study(lab: Lab) -> Finding:
    figure, axes = style.panels(2, 4, same_y=True)
    finding, columns = Finding(figure), zip(axes[:4], axes[4:], strict=True)
    for name, experiment, parameter, label, known in THRESHOLDS:
        summary = lab.run(experiment).finished("summary")
        summary = summary.rename({parameter: "p", "spanned_mean": "y", "spanned_low": "low", "spanned_high": "high"})
        for neighborhood, neighbors in style.NEIGHBORS.items():
            points = summary.filter(neighborhood=neighborhood)
            found, what = scaling.estimate(_spans(points), lab.resamples), f"{name}, {neighbors} neighbours"
            finding.checks.append(Check(what, known[neighborhood], found.threshold, found.error, TOLERANCE, digits=5))
            finding.table.append(
                {
                    "Threshold": what,
                    "Found": f"{found.threshold:.5f}",
                    "Standard error": f"{found.error:.5f}",
                    "Systematic error": f"{found.systematic:.5f}",
                    "χ² per degree of freedom": f"{found.misfit:.1f}",
                }
            )
            raw, collapsed = next(columns)
            _draw(raw, collapsed, points, found.threshold)
            raw.axvline(known[neighborhood], **style.KNOWN, label="Known threshold")
            raw.set(title=what.replace(", ", ",\n"), xlabel=label)
            collapsed.set(xlabel=f"({label[-1]} − {found.threshold:.4f}) $L^{{3/4}}$")
    for first in axes[::4]:
        style.percent_axis(first, "Runs that span the grid")
    style.legend(figure)
    return finding
