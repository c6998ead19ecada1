"""Runs an experiment file on the Numba models. The reported time excludes start-up and compilation."""

import argparse
import importlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba

import workload
from workload import Params, Seed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="fraction of the replicas, or of a lone run's steps")
    parser.add_argument("--threads", type=int, default=numba.get_num_threads())
    parser.add_argument("--method", default="list", choices=["list", "stencil", "stencil-threaded"])
    parser.add_argument("--out", type=Path, help="write each run's outputs to this file, as JSON")
    args = parser.parse_args()
    experiment = workload.read(args.experiment)
    model = importlib.import_module(f"numba_{experiment['model']}")
    if args.method not in model.METHODS:
        parser.error(f"{experiment['model']} has no method {args.method}")
    jobs = workload.expand(experiment, model.DEFAULTS, args.share)

    def run_job(job: tuple[Params, Seed]) -> dict[str, int]:
        rows = model.run(*job, jobs.max_steps, args.method)
        return {
            "steps": len(rows) - 1,
            "total_infections": int(rows[:, 3].sum()),
            "peak_active": int(rows[:, 1].max()),
            "deaths": 0 if experiment["model"] == "sir" else int(rows[-1, 2]),
        }

    numba.set_num_threads(args.threads)
    model.run(*jobs.runs[0], 1, args.method)
    started = time.perf_counter()
    if args.method.endswith("threaded"):
        runs = [run_job(job) for job in jobs.runs]
    else:
        with ThreadPoolExecutor(args.threads) as pool:
            runs = list(pool.map(run_job, jobs.runs))
    workload.report(jobs, [run["steps"] for run in runs], time.perf_counter() - started)
    if args.out:
        args.out.write_text(json.dumps(runs))


if __name__ == "__main__":
    main()
