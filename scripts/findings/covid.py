"""The COVID-19 presets: how they spread on a grid, and whether they reproduce the published figures."""

import polars as pl

from . import style
from .finding import Check, Finding
from .runner import ExperimentRunner

# Display name, and published household attack rate, latent days and infectious days. Sources: docs/models/sir.md.
VARIANTS = {
    "covid-ancestral": ("Ancestral", 0.189, 5.5, 9.1),
    "covid-delta": ("Delta", 0.297, 4.4, None),
    "covid-omicron": ("Omicron", 0.427, 2.5, 5.16),
}
FAR_CONTACTS = 0.1
"""The daily rate of far contacts that the figure and table compare with having none."""


def far_contacts(runner: ExperimentRunner) -> Finding:
    results = runner.run("covid")
    summary = results.table_of_ended_runs("summary")
    points = summary.select("point", "preset", "neighborhood", "far_contacts", "people_mean")
    active = {"y": "active_mean", "low": "active_q05", "high": "active_q95"}
    curves = results.table("curves").select("point", "step", **active).join(points, on="point")
    curves = curves.filter(neighborhood="moore").with_columns(pl.col(*active) / pl.col("people_mean"))

    figure, axes = style.panels(2, 2)
    finding = Finding(figure)
    for index, (preset, (name, *_)) in enumerate(VARIANTS.items()):
        for panel, far in zip(axes[:2], (0, FAR_CONTACTS), strict=True):
            style.curve(panel, curves.filter(preset=preset, far_contacts=far), "step", index, name, dots=False)
        for panel, (neighborhood, neighbors) in zip(axes[2:], style.NEIGHBORS.items(), strict=True):
            sweep = summary.filter(preset=preset, neighborhood=neighborhood)
            style.curve(panel, sweep.with_columns(style.interval("attack_rate")), "far_contacts", index, name)
            panel.set(title=f"Final size, {neighbors} neighbours", xlabel="Far contacts a day", ylim=(-0.03, 1.03))
            style.percent_axis(panel, "People infected")
            row = {"Preset": name, "Neighbours": str(neighbors)}
            for far, heading in ((0, "without far contacts"), (FAR_CONTACTS, f"with {FAR_CONTACTS} a day")):
                point = sweep.filter(far_contacts=far).row(0, named=True)
                row[f"Infected, {heading}"] = style.percent(point["attack_rate_mean"], 1)
                row[f"Day of the peak, {heading.split()[0]}"] = f"{point['peak_step_mean']:.0f}"
            finding.table.append(row)
    axes[0].set(title="8 neighbours, no far contacts", xlim=(0, 1000))
    axes[1].set(title=f"8 neighbours, {FAR_CONTACTS} far contacts a day", xlim=(0, 200))
    for panel in axes[:2]:
        panel.set(xlabel="Day")
        style.percent_axis(panel, "People who carry it")
    style.legend(figure)
    return finding


def presets(runner: ExperimentRunner) -> Finding:
    summary, checks = runner.run("validation/household").table_of_ended_runs("summary"), []
    for preset, (name, attack_rate, latent, infectious) in VARIANTS.items():
        point = summary.filter(preset=preset).row(0, named=True)
        secondary, error = point["total_infections_mean"] - 1, point["total_infections_se"]
        checks.append(Check.of_mean(f"{name}: secondary attack rate", attack_rate, secondary, error))
        for stage, days in (("latent", latent), ("infectious", infectious)):
            if days is not None:
                checks.append(Check(f"{name}: days {stage}", days, point[f"{stage}_steps"], 0, 0.5, digits=2))
    return Finding(checks=checks)
