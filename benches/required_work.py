"""Estimates the work that an experiment requires: the Philox blocks of its model's stream, and its memory traffic.

Both estimates come from the runs and from the streams as docs/reference defines them, not from the kernels. Traffic
counts only for an experiment of a single run, because the small grids of a sweep stay in a core's own cache.
"""

import math
import tempfile
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from numpy.typing import NDArray
from scipy import signal

import epigrid

Row = dict[str, Any]


class Work(NamedTuple):
    blocks: float
    bytes: float


def for_experiment(path: Path) -> Work:
    with tempfile.TemporaryDirectory() as out:
        results = epigrid.run(path, out=out)
        runs = results.runs.to_dicts()
    estimates = {"sir": sir_work, "town": town_work, "walkers": walkers_work, "landscape": landscape_work}
    blocks, traffic = estimates[results.model](path, runs)
    return Work(blocks, traffic if len(runs) == 1 else 0)


def count_per_word(cells: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Counts the true cells in each word, which covers 8 rows by 4 columns."""
    height, width = cells.shape
    return np.asarray(cells.reshape(height // 8, 8, width // 4, 4).sum((1, 3), dtype=np.uint8))


def dense_step(simulation: epigrid.Simulation, torus: bool) -> Work:
    """Makes one step of `sir` on the dense path, and returns its work.

    A word needs another block while any of its cells at risk is undecided, and each block leaves 1 in 16 undecided.
    A word with a cell at risk is read in two bit planes. A word that changes is read and written in one, and is listed.
    """
    before, labels = simulation.grid, simulation.labels
    infected = before == labels["infected"]
    padded = np.pad(infected, 1, mode="wrap") if torus else np.pad(infected, 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    near = rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]
    words = np.bincount(count_per_word(near & (before == labels["susceptible"])).ravel(), minlength=33)[1:]
    blocks = sum(words @ (1 - (1 - 16.0**-block) ** np.arange(1, 33)) for block in range(8))
    simulation.step()
    changed = np.count_nonzero(count_per_word(simulation.grid != before))
    return Work(float(blocks), float(8 * words.sum() + 12 * changed))


def sparse_step(simulation: epigrid.Simulation, p_infect: float) -> Work:
    """Makes a step on the sparse path. A block gives four uniforms, and each skips to a hit or past 64 misses."""
    uniforms = 8 * simulation.stats["infected"] * p_infect / (1 - (1 - p_infect) ** 64)
    simulation.step()
    return Work(uniforms / 4, 0)


def count_sparse_steps(path: Path, run: Row) -> int:
    """Counts a run's steps on the sparse path, assuming eight neighbours and no imports, as in the workloads."""
    simulation, cases, steps = epigrid.Simulation(path, point=run["point"], replica=run["replica"]), 0, 0
    while not simulation.ended and math.isinf(run["immune_steps"]):
        stats = simulation.stats
        cases += stats["new_infections"]
        if 8 * stats["infected"] * run["p_infect"] > 256 or cases > 16384:
            break
        simulation.step()
        steps += 1
    return steps


def sir_work(path: Path, runs: list[Row]) -> Work:
    """Samples every tenth step of up to 400 runs, and scales the total up by the number of infections."""
    rng, sampled, infections = np.random.default_rng(0), np.zeros(2), 0
    for index in rng.permutation(len(runs))[:400]:
        run = runs[index]
        simulation = epigrid.Simulation(path, point=run["point"], replica=run["replica"])
        sparse_steps = count_sparse_steps(path, run)
        simulation.step(int(rng.integers(10)))
        while not simulation.ended:
            if simulation.stats["step"] < sparse_steps:
                sampled += sparse_step(simulation, run["p_infect"])
            else:
                sampled += dense_step(simulation, run["boundary"] == "torus")
            simulation.step(9)
        infections += run["total_infections"]
    return Work(*(10 * sampled * sum(run["total_infections"] for run in runs) / infections))


def town_work(_: Path, runs: list[Row]) -> Work:
    """Each cell takes half a block at step 0. A case takes a block per step, and one per four hits after the second."""
    blocks = 0.0
    for run in runs:
        p_end = 1 - (1 - run["p_d"]) * (1 - run["p_r"])
        hits = run["p_i"] * (math.pi * run["d_e"] ** 2 - 1)
        extra = sum(math.exp(-hits) * hits**n / math.factorial(n) * math.ceil((n - 2) / 4) for n in range(3, 100))
        blocks += run["width"] * run["height"] / 2 + run["total_infections"] / p_end * (1 + (1 - p_end) * extra)
    return Work(blocks, 0)


def walkers_work(_: Path, runs: list[Row]) -> Work:
    """Each day, 32 cells take three blocks for the order of moves and about 3.3 for directions. A contact takes one.

    The least traffic is to read and write three bits per cell each day: one for occupancy, and two for the state.
    """
    cell_days = sum(run["width"] * run["height"] * run["steps"] for run in runs)
    return Work(6.3 * cell_days / 32 + sum(run["contacts"] for run in runs), 2 * cell_days * 3 / 8)


def hosts_in_reach(population: Path, kernel: Row) -> float:
    """The sum of a power kernel over all hosts, as seen from a random host."""
    with rasterio.open(population) as raster:
        hosts = raster.read(1).astype(float)
    distance = np.hypot(*np.ix_(*(np.arange(1 - side, side) for side in hosts.shape)))
    weights = 1 / (1 + (distance / kernel["scale"]) ** kernel["exponent"])
    return float(np.average(signal.fftconvolve(hosts, weights, mode="same"), weights=hosts))


def landscape_work(path: Path, runs: list[Row]) -> Work:
    """Counts the draws of the contacts and the waits, as if no proposal were rejected.

    A contact takes half a block under density mixing. Under frequency mixing it takes one within the cell, and
    otherwise two. A step takes the lesser of that and a field: an eighth for each cell, and a quarter for each case.
    Each case also takes an eighth for each random wait. The arithmetic of the convolution is not counted.
    """
    experiment = tomllib.loads(path.read_text())
    with tempfile.TemporaryDirectory() as out:
        stored = epigrid.run(path, out=out, set={"series": True}).series
        assert stored is not None
        series = stored.collect()
    scattering, waits = np.zeros(len(series)), 0
    for rule in experiment["rules"]:
        waits += isinstance(rule.get("after"), dict)
        if "near" in rule:
            sources = series.select(rule["near"]).sum_horizontal().to_numpy()
            if rule.get("mixing") == "density":
                in_reach = hosts_in_reach(path.parent / experiment["params"]["population"], rule["kernel"])
                scattering += sources * rule["rate"] * in_reach / 2
            else:
                scattering += sources * rule["rate"] * (2 if "kernel" in rule else 1)
    cases = series["new_infections"].to_numpy()
    field = runs[0]["width"] * runs[0]["height"] / 8 + cases / 4
    return Work(np.minimum(scattering, field).sum() + waits * cases.sum() / 8, 0)
