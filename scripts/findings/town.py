"""Studies of `town`: the vaccination that each reach of infection requires, and what medical facilities avert."""

import polars as pl

from . import style
from .finding import Finding
from .runner import ExperimentRunner

CONTAINED_ATTACK_RATE = 0.05
"""An outbreak counts as contained if its mean attack rate is below this."""

# The label of each kind of care, by its `care_p_d` and `care_p_r`.
CARE = {(0.005, 0.1): "Half the daily risk of death", (0.01, 0.2): "Recovery twice as fast", (0.005, 0.2): "Both"}
AVERTED = {"deaths": "Deaths", "attack_rate": "Infections"}
RADIUS = 5


def vaccination(runner: ExperimentRunner) -> Finding:
    summary = runner.run("town-vaccination").table_of_ended_runs("summary").with_columns(style.interval("attack_rate"))
    figure, axes = style.panels(1, 2, same_y=True)
    finding = Finding(figure)
    for panel, efficacy in zip(axes, (1.0, 0.7), strict=True):
        row = {"Efficacy": style.percent(efficacy)}
        reaches = summary.filter(vaccine_efficacy=efficacy).group_by("d_e", maintain_order=True)
        for index, ((reach,), sweep) in enumerate(reaches):
            style.curve(panel, sweep.with_columns(x=100 * pl.col("p_v")), "x", index, f"{reach:g} cells")
            coverages = sweep.filter(pl.col("y") < CONTAINED_ATTACK_RATE)["p_v"].to_list()
            row[f"`d_e` = {reach:g}"] = style.percent(min(coverages)) if coverages else "never"
        panel.set(title=f"Vaccine efficacy {style.percent(efficacy)}", xlabel="People vaccinated (%)")
        finding.table.append(row)
    style.percent_axis(axes[0], "People infected")
    style.legend(figure, "Reach of infection, d_e")
    return finding


def facilities(runner: ExperimentRunner) -> Finding:
    effects = runner.run("town-facilities").effects("care_radius=0")
    effects = effects.with_columns(y=-pl.col("relative"), low=-pl.col("relative_high"), high=-pl.col("relative_low"))
    figure, axes = style.panels(2, 2, same_y=True)
    finding = Finding(figure)
    for pair, ((reach,), town) in zip((axes[:2], axes[2:]), effects.group_by("d_e", maintain_order=True), strict=True):
        baseline = style.percent(town.filter(output="attack_rate")["baseline_mean"][0])
        for index, ((p_d, p_r), care) in enumerate(CARE.items()):
            row = {"`d_e`": f"{reach:g}", "Infected without care": baseline, "Effect of care": care}
            for panel, (output, name) in zip(pair, AVERTED.items(), strict=True):
                sweep = town.filter(output=output, care_p_d=p_d, care_p_r=p_r)
                style.curve(panel, sweep, "care_radius", index, care)
                panel.set(title=f"{name}, with d_e = {reach:g}", xlabel="Reach of a facility, care_radius (cells)")
                point = sweep.filter(care_radius=RADIUS).row(0, named=True)
                averted = f"{100 * point['y']:z.1f} ± {50 * (point['high'] - point['low']):.1f} %"
                row[f"{name} averted at radius {RADIUS}"] = averted.replace("-", "−")
            finding.table.append(row)
        style.percent_axis(pair[0], "Averted, against no care")
    style.legend(figure)
    return finding
