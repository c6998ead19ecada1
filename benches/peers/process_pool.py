"""The command line of the peers that run `sir` on a torus, with one process per core."""

import argparse
import itertools
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.synchronize import Barrier
from pathlib import Path

import workload
from workload import Params, Seed

# Makes one run from its parameters, seed and max_steps, and returns its steps and total infections.
Run = Callable[[Params, Seed, int], tuple[int, int]]

DEFAULTS = {
    "width": 100, "height": 100, "boundary": "closed", "p_infect": 1.0,
    "infectious_steps": 5, "immune_steps": float("inf"), "initial_infected": 1,
}  # fmt: skip


def warm_up(run: Run, job: tuple[Params, Seed], ready: Barrier) -> None:
    index = ready.wait()
    if ready.parties > 1 and hasattr(os, "sched_setaffinity"):  # one core per process, so thread pools do not compete
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[index % len(cores)]})
    run(*job, 1)
    ready.wait()


def main(run: Run) -> None:
    """Times the runs of an experiment file, after one step of warm-up in each process."""
    parser = argparse.ArgumentParser()
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="fraction of the replicas, or of a lone run's steps")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    args = parser.parse_args()
    experiment = workload.read(args.experiment)
    jobs = workload.expand(experiment, DEFAULTS, args.share)
    if experiment["model"] != "sir" or any(p["boundary"] != "torus" for p, _ in jobs.runs):
        raise SystemExit("this peer implements only `sir` on a torus")
    workers = min(args.threads, len(jobs.runs))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, warm_up, (run, jobs.runs[0], context.Barrier(workers))) as pool:
        list(pool.map(int, range(workers)))
        started = time.perf_counter()
        runs = list(pool.map(run, *zip(*jobs.runs, strict=True), itertools.repeat(jobs.max_steps)))
        seconds = time.perf_counter() - started
    workload.report(jobs, [steps for steps, _ in runs], seconds)
