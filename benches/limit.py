"""Estimates the least time that each workload could take on this machine, and how close epigrid comes to it."""

import argparse
import json
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import harness
import required_work

BLOCK_BYTES = 16


def blocks_per_second(backend: str) -> float:
    """The rate at which one thread generates Philox blocks with this back end, as measured by criterion."""
    root, name = harness.BENCHES.parent, f"philox/{backend}"
    bench = ["cargo", "bench", "--quiet", "--package", "epigrid-benches", "--bench", "generator", "--", name]
    subprocess.run(bench, cwd=root, check=True, stdout=subprocess.DEVNULL)
    folder = root / "target" / "criterion" / name / "new"
    size = json.loads((folder / "benchmark.json").read_text())["throughput"]["Bytes"]
    nanoseconds = json.loads((folder / "estimates.json").read_text())["median"]["point_estimate"]
    return float(size / BLOCK_BYTES / nanoseconds * 1e9)


def bytes_per_second(threads: int) -> float:
    """The memory bandwidth, reads plus writes, while every thread copies an array that is too large for any cache."""
    sources = [np.ones(256 << 20, np.uint8) for _ in range(threads)]
    copies, seconds = [source.copy() for source in sources], []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(9):
            started = time.perf_counter()
            list(pool.map(np.copyto, copies, sources))
            seconds.append(time.perf_counter() - started)
    return 2 * sum(source.nbytes for source in sources) / statistics.median(seconds)


def row(workload: str, threads: int, block_rate: float, byte_rate: float) -> list[str]:
    work = required_work.for_experiment(harness.workload_path(workload))
    seconds = statistics.median(harness.run_workload(workload, str(threads), "auto").seconds for _ in range(3))
    draw_time, copy_time = work.blocks / block_rate, work.bytes / byte_rate
    traffic = [f"{work.bytes / 1e9:.2f}", f"{copy_time:.3f}"] if work.bytes else ["in cache", ""]
    share = f"{100 * max(draw_time, copy_time) / seconds:.0f} %"
    return [f"`{workload}`", f"{work.blocks / 1e6:.0f}", f"{draw_time:.3f}", *traffic, f"{seconds:.2f}", share]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=[*harness.WORKLOADS, *harness.LANDSCAPE_WORKLOADS])
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    backend = harness.run_workload("town-sweep", "1", "auto").report["backend"]
    block_rate, byte_rate = args.threads * blocks_per_second(backend), bytes_per_second(args.threads)
    print(f"{block_rate / 1e6:,.0f} million blocks and {byte_rate / 1e9:.0f} GB a second, on {args.threads} threads\n")
    header = ["Workload", "Million blocks", "Their seconds", "GB", "Their seconds", "epigrid's", "Share of the limit"]
    harness.print_table(header, (row(workload, args.threads, block_rate, byte_rate) for workload in args.workloads))


if __name__ == "__main__":
    main()
