"""Compares the means of epigrid's outputs with those of the Numba models, which share no code with epigrid.

It fails if two means differ by more than four standard errors, which happens by chance to one pair in 16,000.
"""

import argparse
import csv
import json
import math
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness

OUTPUTS = ("total_infections", "deaths", "peak_active", "steps")
SETTINGS = (
    ("sir", "p_infect = 0.07, initial_infected = 3"),
    ("sir", "p_infect = 0.25, neighborhood = 'von_neumann', boundary = 'torus', density = 0.8, latent_steps = 2"),
    ("sir", "p_infect = 0.1, immune_steps = 12, infectious_steps = 3, initial_infected = 20"),
    ("town", "p_ii = 0.01"),
    ("town", "p_i = 1.0, d_e = 1.0, p_v = 0.6, vaccine_efficacy = 0.7"),
    ("town", "p_i = 0.004, d_e = 9.0, p_d = 0.05"),
    ("walkers", "people = 700"),
    ("walkers", "people = 2200, p_infect = 0.03, pool = false, damage = 0.2"),
    ("walkers", "people = 400, p_infect = 0.3, immune_steps = 5, move_min_health = 0.9, damage = 0.08"),
)


def run_both(model: str, params: str, replicas: int) -> list[list[dict[str, float]]]:
    """Returns the outputs of epigrid's runs and the outputs of the Numba model's runs."""
    with tempfile.TemporaryDirectory() as scratch:
        experiment, out, tables, numba = (Path(scratch, name) for name in ("e.toml", "out", "tables", "numba.json"))
        sized = f"width = 50, height = 50, {params}"
        experiment.write_text(f"model = '{model}'\nreplicas = {replicas}\nmax_steps = 150\nparams = {{ {sized} }}")
        harness.epigrid(experiment, out)
        harness.measure(harness.EPIGRID, "export", out, "--out", tables, "--csv", "--json")
        harness.peer("numba_run.py", experiment, "--out", numba)
        with (tables / "runs.csv").open() as file:
            ours = [{name: float(run[name]) for name in OUTPUTS if name in run} for run in csv.DictReader(file)]
        return [ours, json.loads(numba.read_text())]


def rows(replicas: int, z_scores: list[float]) -> Iterator[list[str]]:
    for model, params in SETTINGS:
        sides, cells = run_both(model, params, replicas), []
        for name in OUTPUTS:
            if name not in sides[0][0]:
                cells.append("")
                continue
            ours, theirs = ([run[name] for run in side] for side in sides)
            error = math.sqrt((statistics.variance(ours) + statistics.variance(theirs)) / replicas)
            difference = statistics.fmean(ours) - statistics.fmean(theirs)
            z_scores.append(difference / error if error else math.inf if difference else 0.0)
            cells.append(f"{statistics.fmean(ours):.1f} / {statistics.fmean(theirs):.1f} ({z_scores[-1]:+.1f})")
        yield [f"`{model}`", params, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicas", type=int, default=2000)
    z_scores: list[float] = []
    print("epigrid / Numba (standard errors apart)\n")
    harness.print_table(["Model", "On 50 × 50", *OUTPUTS], rows(parser.parse_args().replicas, z_scores))
    if max(map(abs, z_scores)) > 4:
        raise SystemExit("some means differ")


if __name__ == "__main__":
    main()
