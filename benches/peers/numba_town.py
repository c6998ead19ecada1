"""The `town` model in Numba: each case tries to infect every healthy person within reach."""

import numpy as np
from numba import njit

from splitmix import uniform
from workload import Array, Params, Seed

EMPTY, WATER, FACILITY, HEALTHY, VACCINATED, RECOVERED, INFECTED, DEAD = 0, 1, 2, 5, 6, 7, 10, 20
METHODS = ("list",)

DEFAULTS = {
    "width": 100, "height": 100, "p_w": 0.1, "p_m": 0.01, "p_h": 0.4, "p_v": 0.2, "p_ii": 0.01,
    "p_d": 0.01, "p_r": 0.1, "p_i": 0.1, "d_e": 2.0, "vaccine_efficacy": 1.0,
}  # fmt: skip


def run(p: Params, seed: Seed, max_steps: int, method: str = "list") -> Array:
    """Makes one run, and returns a row per step of (susceptible, active, dead, new_infections)."""
    rng = np.random.default_rng(seed)
    key, spread_key = rng.integers(1 << 63, size=2, dtype=np.uint64)
    grid = populate(p["height"], p["width"], p["p_w"], p["p_m"], p["p_h"], p["p_v"], p["p_ii"], key)
    # Cases beyond this distance add less than 1e-7 to anyone's probability of infection.
    reach = p["d_e"] * np.sqrt(np.log(max(np.pi * p["d_e"] ** 2 * p["p_i"] * 1e7, np.e)))
    reach = min(int(reach) + 1, max(grid.shape))
    d = np.arange(-reach, reach + 1)
    kernel = p["p_i"] * np.exp(-(d[:, None] ** 2 + d[None, :] ** 2) / p["d_e"] ** 2)
    return simulate(grid, kernel, p["p_d"], p["p_r"], 1 - p["vaccine_efficacy"], spread_key, max_steps)


@njit(nogil=True, cache=True)
def populate(height: int, width: int, p_w: float, p_m: float, p_h: float, p_v: float, p_ii: float, key: int) -> Array:
    cells = np.zeros(height * width, np.uint8)
    for c in range(cells.size):
        if uniform(key, 5 * c) < p_w:
            cells[c] = WATER
        elif uniform(key, 5 * c + 1) < p_m:
            cells[c] = FACILITY
        elif uniform(key, 5 * c + 2) < p_h:
            cells[c] = VACCINATED if uniform(key, 5 * c + 3) < p_v else HEALTHY
            if uniform(key, 5 * c + 4) < p_ii:
                cells[c] = INFECTED
    return cells.reshape(height, width)


@njit(nogil=True, cache=True)
def simulate(grid: Array, kernel: Array, p_d: float, p_r: float, leak: float, key: int, max_steps: int) -> Array:
    height, width = grid.shape
    cells, reach = grid.ravel(), len(kernel) // 2
    cases = np.empty(cells.size, np.int32)
    first = np.flatnonzero(cells == INFECTED)
    count, dead, draw = first.size, 0, 0
    cases[:count] = first
    healthy = np.count_nonzero(cells == HEALTHY)
    rows = np.zeros((max_steps + 1, 4), np.int64)
    rows[0] = (healthy, count, 0, count)
    for t in range(1, max_steps + 1):
        if count == 0:
            return rows[:t]
        sources = 0
        for k in range(count):
            draw += 2
            if uniform(key, draw - 1) < p_d:
                cells[cases[k]] = DEAD
                dead += 1
            elif uniform(key, draw) < p_r:
                cells[cases[k]] = RECOVERED
            else:
                cases[sources] = cases[k]
                sources += 1
        count = sources
        for k in range(sources):
            y, x = cases[k] // width, cases[k] % width
            for ny in range(max(y - reach, 0), min(y + reach + 1, height)):
                line, weights = grid[ny], kernel[ny - y + reach]
                for nx in range(max(x - reach, 0), min(x + reach + 1, width)):
                    label = line[nx]
                    if label == HEALTHY or (leak > 0 and label == VACCINATED):
                        draw += 1
                        if uniform(key, draw) < weights[nx - x + reach] * (1.0 if label == HEALTHY else leak):
                            healthy -= label == HEALTHY
                            line[nx] = INFECTED
                            cases[count] = ny * width + nx
                            count += 1
        rows[t] = (healthy, count, dead, count - sources)
    return rows
