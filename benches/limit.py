"""The least time that each workload could take on this machine, and epigrid's share of that speed."""

import argparse
import json
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import demands
import harness

BLOCK_BYTES = 16


def blocks_a_second(backend: str) -> float:
    """What criterion measures for one thread of a back end's Philox."""
    root, name = harness.BENCHES.parent, f"philox/{backend}"
    bench = ["cargo", "bench", "--quiet", "--package", "epigrid-benches", "--bench", "generator", "--", name]
    subprocess.run(bench, cwd=root, check=True, stdout=subprocess.DEVNULL)
    folder = root / "target" / "criterion" / name / "new"
    size = json.loads((folder / "benchmark.json").read_text())["throughput"]["Bytes"]
    nanoseconds = json.loads((folder / "estimates.json").read_text())["median"]["point_estimate"]
    return float(size / BLOCK_BYTES / nanoseconds * 1e9)


def bytes_a_second(threads: int) -> float:
    """Read plus written, while every thread copies an array that no cache holds."""
    sources = [np.ones(256 << 20, np.uint8) for _ in range(threads)]
    copies, seconds = [source.copy() for source in sources], []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(9):
            started = time.perf_counter()
            list(pool.map(np.copyto, copies, sources))
            seconds.append(time.perf_counter() - started)
    return 2 * sum(source.nbytes for source in sources) / statistics.median(seconds)


def row(workload: str, threads: int, block_rate: float, byte_rate: float) -> list[str]:
    demand = demands.of_experiment(harness.path_of(workload))
    seconds = statistics.median(harness.run_workload(workload, str(threads), "auto").seconds for _ in range(3))
    drawing, moving = demand.blocks / block_rate, demand.bytes / byte_rate
    traffic = [f"{demand.bytes / 1e9:.2f}", f"{moving:.3f}"] if demand.bytes else ["in cache", ""]
    share = f"{100 * max(drawing, moving) / seconds:.0f} %"
    return [f"`{workload}`", f"{demand.blocks / 1e6:.0f}", f"{drawing:.3f}", *traffic, f"{seconds:.2f}", share]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=harness.WORKLOADS)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    backend = harness.run_workload("town-sweep", "1", "auto").report["backend"]
    block_rate, byte_rate = args.threads * blocks_a_second(backend), bytes_a_second(args.threads)
    print(f"{block_rate / 1e6:,.0f} million blocks and {byte_rate / 1e9:.0f} GB a second, on {args.threads} threads\n")
    header = ["Workload", "Million blocks", "Their seconds", "GB", "Their seconds", "epigrid's", "Share of the limit"]
    harness.print_table(header, (row(workload, args.threads, block_rate, byte_rate) for workload in args.workloads))


if __name__ == "__main__":
    main()
