"""Studies with forcing, measures and campaigns: seasons, a ward trigger, ring vaccination and critical SIS."""

import numpy as np
import polars as pl

from . import style
from .finding import Check, Finding
from .runner import ExperimentRunner

BEDS = 200
RING_RADIUS = 3
SIS_CRITICAL_POINT = 0.287338
SIS_SURVIVAL_EXPONENT = 0.451


def band(column: str) -> list[pl.Expr]:
    """The columns that `style.curve` draws, from a curve's mean and the middle 90 % of its runs."""
    return [
        pl.col(f"{column}_{statistic}").alias(name)
        for statistic, name in (("mean", "y"), ("q05", "low"), ("q95", "high"))
    ]


def seasons(runner: ExperimentRunner) -> Finding:
    results = runner.run("seasonal")
    curves = results.table("curves").with_columns(year=pl.col("step") / 365)
    figure, (cases, rt) = style.panels(2, 1)
    table = []
    for index, ((amplitude,), own) in enumerate(curves.group_by("amplitude", maintain_order=True)):
        style.curve(cases, own.with_columns(band("active")), "year", index, f"{amplitude:g}", dots=False)
        style.curve(rt, own.with_columns(band("rt")), "year", index, f"{amplitude:g}", dots=False)
        settled = own.filter(pl.col("step") > own["step"].to_numpy().max() / 2)["active_mean"].to_numpy()
        statistics = {"Mean": settled.mean(), "Lowest": settled.min(), "Highest": settled.max()}
        table.append({"Amplitude": f"{amplitude:g}"} | {name: f"{value:.0f}" for name, value in statistics.items()})
    cases.set_ylabel("Active cases")
    rt.set(xlabel="Year", ylabel="Rt")
    style.legend(figure, "Seasonal amplitude")

    # An endemic outbreak that has settled replaces each case by one other.
    unforced = results.table("series/*").filter(pl.col("amplitude") == 0, pl.col("step") > pl.col("step").max() / 2)
    weighted = (pl.col("rt") * pl.col("active")).sum() / pl.col("active").sum()
    means = unforced.group_by("replica").agg(weighted).drop_nans()["rt"].to_numpy()
    error = float(means.std(ddof=1) / np.sqrt(len(means)))
    balance = Check("Rt of endemic SIRS, averaged over the cases", 1, float(means.mean()), error, 0.005)
    return Finding(figure, table, [balance, _forced_contacts(results.table("series/*"))])


def _forced_contacts(series: pl.DataFrame) -> Check:
    """The forced contacts at the height of summer, which follow from the formula."""
    strongest = series.filter(pl.col("amplitude") == 0.04, pl.col("step") == 180)["contacts.value"]
    known = 0.4 * (1 + 0.04 * np.cos(2 * np.pi * 180 / 365))
    return Check("`contacts` on day 180, at an amplitude of 0.04", known, strongest[0], 0, 1e-4)


def ward_trigger(runner: ExperimentRunner) -> Finding:
    results, trigger = runner.run("ward-trigger"), "lockdown.start_above"
    runs, series = results.table("runs"), results.table("series/*")
    figure, (ward, rt, peak) = style.panels(1, 3)
    for index, threshold in enumerate((20, 60, 150)):
        one = series.filter(pl.col(trigger) == threshold, replica=0)
        for axes, column in ((ward, "ward"), (rt, "rt")):
            axes.plot(one["step"], one[column], color=style.COLORS[index], label=str(threshold))
    summary = results.table("summary").with_columns(band("peak_ward"))
    style.curve(peak, summary, trigger, 0, "")
    for axes, level in ((ward, BEDS), (rt, 1), (peak, BEDS)):
        axes.axhline(level, **style.THEORY_LINE)
    ward.set(xlabel="Day", ylabel="In a ward, in one run")
    rt.set(xlabel="Day", ylabel="Rt, in the same run")
    peak.set(xlabel="Occupancy that starts a lockdown", ylabel="Peak occupancy")
    style.legend(figure, "Occupancy that starts a lockdown")
    by_trigger = runs.group_by(trigger, maintain_order=True).agg(
        pl.mean("peak_ward", "lockdown.steps_on"), pl.col("overflow_step").is_not_null().mean()
    )
    table = [
        {
            "Trigger": f"{threshold:g}",
            "Peak occupancy": f"{highest:.0f}",
            "Runs over 200 beds": style.percent(overflowed),
            "Days of lockdown": f"{days:.0f}",
        }
        for threshold, highest, days, overflowed in by_trigger.iter_rows()
    ]
    return Finding(figure, table)


def ring_vaccination(runner: ExperimentRunner) -> Finding:
    summary = runner.run("ring-vaccination").table("summary")
    ring, mass = (summary.filter((pl.col("doses.radius") == RING_RADIUS) == is_ring) for is_ring in (True, False))
    figure, (infections, doses) = style.panels(1, 2)
    for index, (label, own) in enumerate((("Rings of radius 3", ring), ("Anyone", mass))):
        for axes, column in ((infections, "total_infections"), (doses, "doses.moved")):
            style.curve(axes, own.with_columns(style.interval(column)), "doses.capacity", index, label)
    infections.set(xlabel="Doses a day", ylabel="Infections")
    doses.set(xlabel="Doses a day", ylabel="Doses used")
    style.legend(figure)
    table = [
        {
            "Doses a day": str(with_ring["doses.capacity"]),
            "Infections, rings": f"{with_ring['total_infections_mean']:,.0f}",
            "Infections, anyone": f"{with_mass['total_infections_mean']:,.0f}",
            "Doses used, rings": f"{with_ring['doses.moved_mean']:,.0f}",
            "Doses used, anyone": f"{with_mass['doses.moved_mean']:,.0f}",
        }
        for with_ring, with_mass in zip(ring.to_dicts(), mass.to_dicts(), strict=True)
    ]
    return Finding(figure, table)


def critical_sis(runner: ExperimentRunner) -> Finding:
    curves = runner.run("sis-critical").table("curves").filter(pl.col("step") > 0, pl.col("surviving") > 0)
    figure, (axes,) = style.panels(1, 1)
    chances, slopes, errors = [], [], []
    for index, ((chance,), own) in enumerate(curves.group_by("p_infect", maintain_order=True)):
        axes.loglog(own["step"], own["surviving"], color=style.COLORS[index], label=f"{chance:g}")
        early, late = own.filter(pl.col("step") >= own["step"].to_numpy().max() // 10)[[0, -1]].to_dicts()
        # The late survivors are a binomial sample of the early ones.
        share, span = late["surviving"] / early["surviving"], np.log(late["step"] / early["step"])
        chances.append(chance)
        slopes.append(-np.log(share) / span)
        errors.append(np.sqrt((1 - share) / (late["surviving"] * late["replicas"])) / span)
    axes.loglog([10, 1000], 0.8 * np.array([10, 1000]) ** -SIS_SURVIVAL_EXPONENT, **style.THEORY_LINE)
    axes.set(xlabel="Step", ylabel="Share of runs that survive")
    style.legend(figure, "Chance of infection")

    critical = int(np.argmin(np.abs(np.array(chances) - SIS_CRITICAL_POINT)))
    crossing = float(np.interp(SIS_SURVIVAL_EXPONENT, slopes[::-1], chances[::-1]))
    checks = [
        Check.of_mean(
            "Survival exponent of SIS, steps 100 to 1000", SIS_SURVIVAL_EXPONENT, slopes[critical], errors[critical]
        ),
        Check("Chance of infection that gives that exponent", SIS_CRITICAL_POINT, crossing, 0, 0.0005, digits=5),
    ]
    table = [
        {
            "Chance of infection": f"{chance:g}",
            "Exponent over the last decade": f"{slope:.2f} ± {style.Z95 * error:.2f}",
        }
        for chance, slope, error in zip(chances, slopes, errors, strict=True)
    ]
    return Finding(figure, table, checks)
