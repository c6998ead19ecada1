"""What an experiment asks of the machine: the Philox blocks that its model's stream needs, and its memory traffic.

Both are worked out from the runs and the streams as the docs define them, and not from the kernels. Traffic counts only
for an experiment of one run: the small grids of a sweep stay in a core's own cache.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import epigrid

Row = dict[str, Any]


class Demand(NamedTuple):
    blocks: float
    bytes: float


def of_experiment(path: Path) -> Demand:
    results = epigrid.run(path)
    runs = results.runs.to_dicts()
    blocks, traffic = {"sir": of_sir, "town": of_town, "walkers": of_walkers}[results.model](path, runs)
    return Demand(blocks, traffic if len(runs) == 1 else 0)


def cells_by_word(cells: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """How many are in each word of 8 rows by 4 columns."""
    height, width = cells.shape
    return np.asarray(cells.reshape(height // 8, 8, width // 4, 4).sum((1, 3), dtype=np.uint8))


def sir_step(simulation: epigrid.Simulation, torus: bool) -> Demand:
    """Makes a step. A word needs another block while any of its cells at risk is undecided, as 1 in 16 stays.

    It is read in two planes if anyone in it is at risk. If anyone changes, it is read and written in one, and listed.
    """
    before, labels = simulation.grid, simulation.labels
    infected = before == labels["infected"]
    padded = np.pad(infected, 1, mode="wrap") if torus else np.pad(infected, 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    near = rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]
    words = np.bincount(cells_by_word(near & (before == labels["susceptible"])).ravel(), minlength=33)[1:]
    blocks = sum(words @ (1 - (1 - 16.0**-block) ** np.arange(1, 33)) for block in range(8))
    simulation.step()
    changed = np.count_nonzero(cells_by_word(simulation.grid != before))
    return Demand(float(blocks), float(8 * words.sum() + 12 * changed))


def young_step(simulation: epigrid.Simulation, p_infect: float) -> Demand:
    """Makes a step of a young outbreak. A block has four uniforms, and each reaches to a hit or over 64 misses."""
    uniforms = 8 * simulation.stats["infected"] * p_infect / (1 - (1 - p_infect) ** 64)
    simulation.step()
    return Demand(uniforms / 4, 0)


def young_steps(path: Path, run: Row) -> int:
    """How many steps of a run are young. The workloads have eight neighbours, and nothing comes from outside."""
    simulation, cases, steps = epigrid.Simulation(path, point=run["point"], replica=run["replica"]), 0, 0
    while not simulation.ended and math.isinf(run["immune_steps"]):
        stats = simulation.stats
        cases += stats["new_infections"]
        if 8 * stats["infected"] * run["p_infect"] > 256 or cases > 16384:
            break
        simulation.step()
        steps += 1
    return steps


def of_sir(path: Path, runs: list[Row]) -> Demand:
    """From one step in ten of up to 400 runs, scaled up by the infections."""
    rng, sampled, infections = np.random.default_rng(0), np.zeros(2), 0
    for index in rng.permutation(len(runs))[:400]:
        run = runs[index]
        simulation = epigrid.Simulation(path, point=run["point"], replica=run["replica"])
        young = young_steps(path, run)
        simulation.step(int(rng.integers(10)))
        while not simulation.ended:
            if simulation.stats["step"] < young:
                sampled += young_step(simulation, run["p_infect"])
            else:
                sampled += sir_step(simulation, run["boundary"] == "torus")
            simulation.step(9)
        infections += run["total_infections"]
    return Demand(*(10 * sampled * sum(run["total_infections"] for run in runs) / infections))


def of_town(_: Path, runs: list[Row]) -> Demand:
    """Two words for each cell at the start. A case takes a block each step, and another for each four hits past two."""
    blocks = 0.0
    for run in runs:
        ends = 1 - (1 - run["p_d"]) * (1 - run["p_r"])
        hits = run["p_i"] * (math.pi * run["d_e"] ** 2 - 1)
        more = sum(math.exp(-hits) * hits**n / math.factorial(n) * math.ceil((n - 2) / 4) for n in range(3, 100))
        blocks += run["width"] * run["height"] / 2 + run["total_infections"] / ends * (1 + (1 - ends) * more)
    return Demand(blocks, 0)


def of_walkers(_: Path, runs: list[Row]) -> Demand:
    """Each day 32 cells take three blocks for their turns and about 3.3 for their picks, and a contact takes one.

    The least traffic is to read and write, once a day, three bits a cell: whether it is taken, and by whom of four.
    """
    cell_days = sum(run["width"] * run["height"] * run["steps"] for run in runs)
    return Demand(6.3 * cell_days / 32 + sum(run["contacts"] for run in runs), 2 * cell_days * 3 / 8)
