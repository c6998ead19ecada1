"""The `sir` model in plain NumPy: a byte stencil, with draws only for cells next to an infectious one."""

from typing import Any

import numpy as np

import process_pool
from workload import Params, Seed


def run(p: Params, seed: Seed, max_steps: int) -> tuple[int, int]:
    rng = np.random.default_rng(seed)
    height, width, infectious = p["height"], p["width"], p["infectious_steps"]
    probability = (1 - (1 - p["p_infect"]) ** np.arange(9)).astype(np.float32)
    susceptible, infected = np.ones(height * width, bool), np.zeros((height, width), np.uint8)
    padded = np.empty((height + 2, width + 2), np.uint8)
    # The cells infected at each step.
    cohorts: list[Any] = [rng.choice(infected.size, p["initial_infected"], replace=False)]
    susceptible[cohorts[0]], infected.ravel()[cohorts[0]] = False, 1
    active = total = p["initial_infected"]
    for t in range(1, max_steps + 1):
        padded[1:-1, 1:-1], padded[0, 1:-1], padded[-1, 1:-1] = infected, infected[-1], infected[0]
        padded[:, 0], padded[:, -1] = padded[:, -2], padded[:, 1]
        rows = padded[:-2] + padded[1:-1] + padded[2:]
        near = (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]).ravel()
        at_risk = np.flatnonzero((near > 0) & susceptible)
        new = at_risk[rng.random(at_risk.size, np.float32) < probability.take(near.take(at_risk))]
        susceptible[new], infected.ravel()[new] = False, 1
        cohorts.append(new)
        active, total = active + new.size, total + new.size
        if t >= infectious:
            infected.ravel()[cohorts[t - infectious]] = 0
            active -= cohorts[t - infectious].size
        if t >= infectious + p["immune_steps"]:
            waned = t - infectious - int(p["immune_steps"])
            susceptible[cohorts[waned]], cohorts[waned] = True, None
        if active == 0:
            break
    return t, total


if __name__ == "__main__":
    process_pool.main(run)
