"""`landscape-invasion` in Numba: a list of cases, whose contacts are placed by alias tables of the kernel."""

import numpy as np
from numba import njit

import landscape_common
from landscape_common import WAITS, Run, cells_of_random_hosts, power_kernel, waits
from workload import Array, Params

MAX_CASES = 1 << 23
# Offsets up to this distance have a table of their own, which stays in the cache.
NEAR_CELLS = 32

# An alias table's thresholds and aliases, and the rows and columns of its offsets.
Offsets = tuple[Array, Array, Array, Array]


@njit(cache=True)
def alias_table(weights: Array) -> tuple[Array, Array]:
    keep, other = weights * (len(weights) / weights.sum()), np.arange(len(weights), dtype=np.int32)
    small, large = list(np.flatnonzero(keep < 1)), list(np.flatnonzero(keep >= 1))
    while small and large:
        low, high = small.pop(), large[-1]
        other[low] = high
        keep[high] -= 1 - keep[low]
        if keep[high] < 1:
            small.append(large.pop())
    return keep.astype(np.float32), other


@njit(nogil=True, cache=True)
def invade(
    rng: np.random.Generator,
    hosts: Array,
    most: int,
    cases: Array,
    hits_per_case: float,
    near_share: float,
    near: Offsets,
    far: Offsets,
    cryptic: Array,
    removal: int,
    radius: float,
    max_steps: int,
) -> tuple[int, int]:
    """Makes one run from the cells of its first `cases`, and returns its steps and infections.

    Hits are made as if every cell held the `most` hosts, and are thinned by the cell's healthy hosts.
    """
    height, width = hosts.shape
    healthy = hosts.ravel().copy()
    culled_at = np.full(healthy.size, -1, np.int32)
    cell, found = np.empty((2, MAX_CASES), np.int32)
    count = total = len(cases)
    for i in range(count):
        cell[i], found[i] = cases[i], cryptic[int(rng.random() * WAITS)]
        healthy[cases[i]] -= 1
    step, reach = 0, int(radius)
    while count and step < max_steps:
        step += 1
        sources = count
        for _ in range(rng.poisson(hits_per_case * sources)):
            keep, other, dys, dxs = near if rng.random() < near_share else far
            u = rng.random() * len(keep)
            offset = int(u) if u - int(u) < keep[int(u)] else other[int(u)]
            source = cell[int(rng.random() * sources)]
            y, x = source // width + dys[offset], source % width + dxs[offset]
            if 0 <= y < height and 0 <= x < width and rng.random() * most < healthy[y * width + x]:
                healthy[y * width + x] -= 1
                cell[count], found[count] = y * width + x, step + cryptic[int(rng.random() * WAITS)]
                count, total = count + 1, total + 1
        for i in range(count):
            # Only the day of detection needs a ring, because a later day's would find nothing left.
            if found[i] == step:
                row, column = divmod(cell[i], width)
                for y in range(max(row - reach, 0), min(row + reach + 1, height)):
                    half = int(np.sqrt(radius**2 - (y - row) ** 2))
                    ring = slice(y * width + max(column - half, 0), y * width + min(column + half + 1, width))
                    healthy[ring], culled_at[ring] = 0, step
        kept = 0
        for i in range(count):
            if found[i] + removal > step and (found[i] <= step or culled_at[cell[i]] != step):
                cell[kept], found[kept] = cell[i], found[i]
                kept += 1
        count = kept
    return step, total


def prepare(experiment: Params, hosts: Array) -> tuple[Run, int]:
    spread, detection, removal = experiment["rules"]
    dy, dx = (np.arange(1 - n, n, dtype=np.int32) for n in hosts.shape)
    weights = power_kernel(spread["kernel"], dy, dx)
    dys, dxs = np.meshgrid(dy, dx, indexing="ij")
    is_near = np.hypot(dys, dxs) <= NEAR_CELLS
    near, far = ((*alias_table(weights[part]), dys[part], dxs[part]) for part in (is_near, ~is_near))
    most, running_total = hosts.max(), hosts.cumsum()
    kernel = (spread["rate"] * most * weights.sum(), weights[is_near].sum() / weights.sum(), near, far)
    cryptic, first = waits(detection["after"]), experiment["states"]["cryptic"]["initial_count"]
    radii = experiment["sweep"]["cull.radius"]

    def run(point: int, replica: int, max_steps: int) -> tuple[int, int]:
        rng = np.random.default_rng([int(radii[point]), replica])
        cases = cells_of_random_hosts(rng, running_total, first)
        return invade(rng, hosts, most, cases, *kernel, cryptic, removal["after"], float(radii[point]), max_steps)

    return run, len(radii)


if __name__ == "__main__":
    landscape_common.main(prepare)
