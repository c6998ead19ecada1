"""Estimates the work that an experiment requires: the Philox blocks of its model's stream, and its memory traffic.

Both estimates come from the runs and from the streams as docs/reference defines them, not from the kernels. Traffic
counts only for an experiment of a single run, because the small grids of a sweep stay in a core's own cache.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import epigrid

Row = dict[str, Any]


class Work(NamedTuple):
    blocks: float
    bytes: float


def for_experiment(path: Path) -> Work:
    results = epigrid.run(path)
    runs = results.runs.to_dicts()
    blocks, traffic = {"sir": sir_work, "town": town_work, "walkers": walkers_work}[results.model](path, runs)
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
