"""Compares outbreaks from one case with percolation theory, and well-mixed epidemics with the final-size equation."""

import math

import numpy as np
import polars as pl
from matplotlib.ticker import MaxNLocator

from . import style
from .finding import Check, Finding
from .runner import ExperimentRunner
from .scaling import Floats

D_F, D_MIN, TAU = 91 / 48, 1.13077, 187 / 91
DELTA, ETA = (2 - D_F) / D_MIN, (2 * D_F - 2) / D_MIN - 1

# Known value and tolerance: four standard errors, plus the bias of fitting a pure power law to outbreaks this short.
EXPONENTS = {
    "δ": (DELTA, 0.006),
    "η": (ETA, 0.015),
    "τ": (TAU, 0.004),
    "d_min": (D_MIN, 0.012),
    "d_f": (D_F, 0.006),
}
STEPS = np.array([64, 128, 256, 512])
SIZES = np.array([256, 512, 1024, 2048, 4096])

# The coefficients of the mean outbreak size as a power series in the transmissibility T, starting with T⁰.
MEAN_SIZE_SERIES = {"von_neumann": (1, 4, 12, 36, 88, 236, 528, 1392), "moore": (1, 8, 56, 344, 1904, 9892)}


def _log_log_slope(x: Floats, y: Floats) -> float:
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def _power_laws(active: Floats, size: Floats) -> list[tuple[Floats, Floats]]:
    """The (x, y) points of survival, growth and size, from each run's active cases at `STEPS` and its final size."""
    steps, sizes = STEPS.astype(float), SIZES.astype(float)
    return [(steps, np.mean(active > 0, 0)), (steps, np.mean(active, 0)), (sizes, np.mean(size[:, None] >= SIZES, 0))]


def _exponents(curves: list[tuple[Floats, Floats]]) -> list[float]:
    """The exponents, in the order of `EXPONENTS`. d_min and d_f are calculated from δ and η."""
    survival, cases, sizes = (_log_log_slope(x, y) for x, y in curves)
    delta, eta = -survival, cases
    d_min = 2 / (1 + eta + 2 * delta)
    return [delta, eta, 2 - sizes, d_min, 2 - delta * d_min]


def critical_outbreak(runner: ExperimentRunner) -> Finding:
    results = runner.run("validation/critical-outbreak")
    runs = results.table("runs")
    size = runs["total_infections"].cast(pl.Float64).to_numpy()
    if runs.filter(~pl.col("extinct"), pl.col("total_infections") < SIZES[-1]).height > len(runs) / 10_000:
        raise ValueError(f"max_steps cut short too many outbreaks before they had {SIZES[-1]} cases")
    rows = results.table("series/*").filter(pl.col("step").is_in(STEPS.tolist()))
    active = np.zeros((len(runs), len(STEPS)))
    active[rows["replica"].to_numpy(), np.searchsorted(STEPS, rows["step"].to_numpy())] = rows["active"].to_numpy()

    curves = _power_laws(active, size)
    resample_indices = np.random.default_rng(0).integers(len(runs), size=(runner.bootstrap_resamples, len(runs)))
    resampled = [_power_laws(active[indices], size[indices]) for indices in resample_indices]
    errors = np.std([_exponents(resample) for resample in resampled], axis=0, ddof=1)
    inverse, error = float(np.mean(1 / size)), float(np.std(1 / size, ddof=1) / math.sqrt(len(size)))
    checks = [Check.of_mean("Mean of 1 / size", (3 * math.sqrt(3) - 5) / 2, inverse, error)]
    for (name, (known, tolerance)), measured, error in zip(EXPONENTS.items(), _exponents(curves), errors, strict=True):
        checks.append(Check(name, known, measured, error, tolerance))

    figure, axes = style.panels(1, 3)
    labels = (
        ("δ: survival", "Step", "Share of runs with cases", -DELTA),
        ("η: growth", "Step", "Mean active cases", ETA),
        ("τ: sizes", "Size", "Share of runs at least this large", 2 - TAU),
    )
    for index, (panel, (x, y), (title, xlabel, ylabel, power)) in enumerate(zip(axes, curves, labels, strict=True)):
        half = style.Z95 * np.std([resample[index][1] for resample in resampled], axis=0)
        panel.errorbar(x, y, half, color=style.COLORS[0], fmt="o", label="Measured")
        panel.loglog(x, x**power * np.mean(y / x**power), **style.THEORY_LINE, label="Known slope")
        panel.set(title=title, xlabel=xlabel, ylabel=ylabel)
        panel.set_xticks(x, [f"{value:.0f}" for value in x])
        panel.minorticks_off()
        panel.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_formatter("{x:g}")
    style.legend(figure)
    return Finding(figure, checks=checks)


def small_outbreaks(runner: ExperimentRunner) -> Finding:
    checks = []
    for point in runner.run("validation/small-outbreaks").table_of_ended_runs("summary").iter_rows(named=True):
        t, neighborhood = 1 - (1 - point["p_infect"]) ** point["infectious_steps"], point["neighborhood"]
        known = sum(coefficient * t**power for power, coefficient in enumerate(MEAN_SIZE_SERIES[neighborhood]))
        quantity = f"Mean size, {style.NEIGHBORS[neighborhood]} neighbours, T = {t:.4f}"
        checks.append(Check.of_mean(quantity, known, point["total_infections_mean"], point["total_infections_se"]))
    return Finding(checks=checks)


def final_size(r0: float, initial_share: float) -> float:
    """Solves z = 1 − (1 − initial_share) exp(−r0 z) by fixed-point iteration."""
    z = 1.0
    for _ in range(1000):
        z = 1 - (1 - initial_share) * math.exp(-r0 * z)
    return z


def well_mixed(runner: ExperimentRunner) -> Finding:
    checks = []
    for point in runner.run("validation/well-mixed").table_of_ended_runs("summary").iter_rows(named=True):
        r0 = point["far_contacts"] * point["infectious_steps"]
        known = final_size(r0, point["initial_infected"] / point["people_mean"])
        quantity = f"Share infected, R0 = {r0:g}"
        checks.append(Check.of_mean(quantity, known, point["attack_rate_mean"], point["attack_rate_se"]))
    return Finding(checks=checks)
