"""What the `landscape` peers share: waits, the power kernel, the first cases and the command line.

Each peer reads its numbers from the experiment file, but expects the states and rules of its own workload.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
from scipy import stats

import workload
from workload import Array, Params

WAIT_BITS = 12
WAITS = 1 << WAIT_BITS

# Makes one run from its point, replica and max_steps, and returns its steps and total infections.
Run = Callable[[int, int, int], tuple[int, int]]
# Builds a peer's tables from an experiment and its hosts, and returns its `Run` and its number of points.
Prepare = Callable[[Params, Array], tuple[Run, int]]


def waits(after: Params) -> Array:
    """Equally likely values of a gamma wait, in whole steps."""
    shape = (after["mean"] / after["sd"]) ** 2
    quantiles = stats.gamma.ppf((np.arange(WAITS) + 0.5) / WAITS, shape, scale=after["mean"] / shape)
    return np.asarray(np.maximum(np.rint(quantiles), 1), np.int64)


def power_kernel(kernel: Params, dy: Array, dx: Array) -> Array:
    return np.asarray(1 / (1 + (np.hypot(dy[:, None], dx[None, :]) / kernel["scale"]) ** kernel["exponent"]))


def cells_of_random_hosts(rng: np.random.Generator, running_total: Array, count: int) -> Array:
    return np.searchsorted(running_total, rng.choice(running_total[-1], count, replace=False), side="right")


def main(prepare: Prepare) -> None:
    """Times the runs of an experiment file. Reading the raster, building tables and compiling are left out."""
    parser = argparse.ArgumentParser()
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="fraction of the replicas")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    args = parser.parse_args()
    experiment = workload.read(args.experiment)
    with rasterio.open(args.experiment.parent / experiment["params"]["population"]) as raster:
        hosts = raster.read(1).astype(np.int32)
    run, points = prepare(experiment, hosts)
    replicas, max_steps = max(1, round(experiment["replicas"] * args.share)), experiment["max_steps"]
    jobs = [(point, replica) for point in range(points) for replica in range(replicas)]

    run(0, 0, 1)
    started = time.perf_counter()
    with ThreadPoolExecutor(args.threads) as pool:
        steps, infections = np.array(list(pool.map(lambda job: run(job[0], job[1], max_steps), jobs))).T
    seconds, means = time.perf_counter() - started, infections.reshape(points, replicas).mean(1).tolist()
    print(json.dumps({"seconds": seconds, "cell_steps": int(steps.sum()) * hosts.size, "total_infections_mean": means}))
