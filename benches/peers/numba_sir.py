"""The `sir` model in Numba, written two ways: a full-grid stencil and a list of infectious cells."""

import numpy as np
from numba import njit, prange

from splitmix import uniform
from workload import Array, Params, Seed

MOORE = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])
VON_NEUMANN = np.array([(-1, 0), (0, -1), (0, 1), (1, 0)])
NEVER = 1 << 30
EMPTY, SUSCEPTIBLE, EXPOSED, INFECTED, RECOVERED = 0, 1, 2, 3, 4

DEFAULTS = {
    "width": 100, "height": 100, "boundary": "closed", "neighborhood": "moore", "p_infect": 1.0,
    "infectious_steps": 5, "latent_steps": 0, "immune_steps": float("inf"), "density": 1.0,
    "start": "random", "initial_infected": 1,
}  # fmt: skip


def run(p: Params, seed: Seed, max_steps: int, method: str = "list") -> Array:
    """Makes one run, and returns a row per step of (susceptible, active, removed, new_infections)."""
    single_center = (p["start"], p["initial_infected"], p["density"]) == ("center", 1, 1)
    if not (single_center or p["start"] == "random" and p["initial_infected"] > 0):
        raise SystemExit("the baseline starts from random cases, or from one in the center of a full grid")
    rng = np.random.default_rng(seed)
    height, width = p["height"], p["width"]
    state = np.full(height * width, SUSCEPTIBLE, np.uint8)
    if p["density"] < 1:
        state[rng.random(state.size, np.float32) >= p["density"]] = EMPTY
    if p["start"] == "center":
        first = np.array([height // 2 * width + width // 2])
    else:
        people = state.size if p["density"] == 1 else np.flatnonzero(state)
        first = np.asarray(rng.choice(people, p["initial_infected"], replace=False))
    state[first] = INFECTED
    rules = (p["p_infect"], p["latent_steps"], p["infectious_steps"], int(min(p["immune_steps"], NEVER)))
    moore, torus = p["neighborhood"] == "moore", p["boundary"] == "torus"
    key = rng.integers(1 << 63, dtype=np.uint64)
    grid = state.reshape(height, width)
    if method == "list":
        return run_list(grid, np.sort(first), MOORE if moore else VON_NEUMANN, torus, *rules, key, max_steps)
    stencil = run_stencil_threaded if method == "stencil-threaded" else run_stencil
    return stencil(grid, moore, torus, *rules, key, max_steps)


@njit(nogil=True, cache=True)
def run_list(
    grid: Array,
    first: Array,
    offsets: Array,
    torus: bool,
    p_infect: float,
    latent: int,
    infectious: int,
    immune: int,
    key: int,
    max_steps: int,
) -> Array:
    # Every stage has a fixed duration, so in one queue ordered by time of infection, each stage is a contiguous slice.
    height, width = grid.shape
    state = grid.ravel()
    mask = (1 << int(np.ceil(np.log2(state.size + 1)))) - 1
    queue = np.empty(mask + 1, np.int32)
    queue[: first.size] = first
    cumulative = np.zeros(max_steps + 1, np.int64)  # infections from step 1 up to each step
    people = np.count_nonzero(state)
    rows = np.zeros((max_steps + 1, 4), np.int64)
    rows[0] = (people - first.size, first.size, 0, first.size)
    tail, waned, ended, draw = first.size, 0, 0, 0
    contagious = first.size
    for t in range(1, max_steps + 1):
        before = tail
        for k in range(ended, contagious):
            cell = queue[k & mask]
            y, x = cell // width, cell % width
            for j in range(len(offsets)):
                ny, nx = y + offsets[j, 0], x + offsets[j, 1]
                if ny < 0 or ny >= height or nx < 0 or nx >= width:
                    if not torus:
                        continue
                    ny, nx = ny % height, nx % width
                other = ny * width + nx
                if state[other] == SUSCEPTIBLE:
                    draw += 1
                    if uniform(key, draw) < p_infect:
                        state[other] = INFECTED
                        queue[tail & mask] = other
                        tail += 1
        cumulative[t] = tail - first.size
        contagious = first.size + cumulative[max(t - latent, 0)]
        if t >= infectious:
            ended = first.size + cumulative[max(t - latent - infectious, 0)]
        if t >= infectious + immune:
            while waned < first.size + cumulative[max(t - latent - infectious - immune, 0)]:
                state[queue[waned & mask]] = SUSCEPTIBLE
                waned += 1
        rows[t] = (people - tail + waned, tail - ended, ended - waned, tail - before)
        if tail == ended:
            return rows[: t + 1]
    return rows


def stencil(
    grid: Array,
    moore: bool,
    torus: bool,
    p_infect: float,
    latent: int,
    infectious: int,
    immune: int,
    key: int,
    max_steps: int,
) -> Array:
    height, width = grid.shape
    probability = 1.0 - (1.0 - p_infect) ** np.arange(9)
    timer = np.where(grid == INFECTED, infectious, 0).astype(np.int16)
    infected = np.zeros((height + 2, width + 2), np.uint8)
    people = np.count_nonzero(grid)
    active, removed = np.count_nonzero(grid == INFECTED), 0
    rows = np.zeros((max_steps + 1, 4), np.int64)
    rows[0] = (people - active, active, 0, active)
    for t in range(1, max_steps + 1):
        for y in prange(height):
            for x in range(width):
                infected[y + 1, x + 1] = grid[y, x] == INFECTED
        if torus:
            infected[0], infected[-1] = infected[-2], infected[1]
            infected[:, 0], infected[:, -1] = infected[:, -2], infected[:, 1]
        new, ended, waned = 0, 0, 0
        for y in prange(height):
            up, mid, down = infected[y], infected[y + 1], infected[y + 2]
            near = np.empty(width, np.uint8)
            for x in range(width):
                corners = up[x] + up[x + 2] + down[x] + down[x + 2]
                near[x] = up[x + 1] + mid[x] + mid[x + 2] + down[x + 1] + corners * moore
            for x in range(width):
                s = grid[y, x]
                if s == SUSCEPTIBLE:
                    if near[x] and uniform(key, (t * height + y) * width + x) < probability[near[x]]:
                        grid[y, x] = EXPOSED if latent else INFECTED
                        timer[y, x] = latent if latent else infectious
                        new += 1
                elif timer[y, x]:
                    timer[y, x] -= 1
                    if timer[y, x] == 0:
                        if s == EXPOSED:
                            grid[y, x], timer[y, x] = INFECTED, infectious
                        elif s == INFECTED and immune:
                            grid[y, x], timer[y, x] = RECOVERED, (0 if immune == NEVER else immune)
                            ended += 1
                        else:
                            grid[y, x] = SUSCEPTIBLE
                            ended += s == INFECTED
                            waned += 1
        active, removed = active + new - ended, removed + ended - waned
        rows[t] = (people - active - removed, active, removed, new)
        if active == 0:
            return rows[: t + 1]
    return rows


run_stencil = njit(nogil=True)(stencil)
run_stencil_threaded = njit(parallel=True)(stencil)
METHODS = ("list", "stencil", "stencil-threaded")
