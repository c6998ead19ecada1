"""Measures how the time and peak memory of `landscape` grow with threads, cells, hosts and replicas.

Each figure covers the whole process, including reading the raster and writing Parquet.
"""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import harness

# The continent is 64 countries of ten million, so this factor leaves it 60 million hosts.
THINNED = f"population_scale={60 / 640}"
TENFOLD_RUN = ("replicas=1", "population_scale=10")


class Case(NamedTuple):
    name: str
    workload: str
    overrides: tuple[str, ...] = ()
    threads: str | None = None
    """By default, the value of `--threads`."""


def raster(name: str) -> str:
    return f"population={harness.BENCHES / 'workloads' / name}.tif"


def times_the_replicas(factor: int, workload: str) -> Case:
    replicas = factor * harness.read_workload(workload)["replicas"]
    return Case(f"`{workload}`, {replicas:,} replicas", workload, (f"replicas={replicas}",))


# The cases of a group are measured in rotation, and each is compared with the first.
GROUPS = {
    "sweep-threads": [
        Case("`landscape-invasion`, one thread", "landscape-invasion", threads="1"),
        Case("`landscape-invasion`, two threads", "landscape-invasion", threads="2"),
    ],
    "run-threads": [
        Case("One run of `landscape-country`, one thread", "landscape-country", ("replicas=1",), "1"),
        Case("One run of `landscape-country`, two threads", "landscape-country", ("replicas=1",), "2"),
    ],
    "large-run-threads": [
        Case("The same with ten times the hosts, one thread", "landscape-country", TENFOLD_RUN, "1"),
        Case("The same with ten times the hosts, two threads", "landscape-country", TENFOLD_RUN, "2"),
    ],
    "cells": [
        Case("10⁵ small outbreaks on 512 × 512", "landscape-small", (THINNED,)),
        Case("10⁵ small outbreaks on 4096 × 4096", "landscape-small", (THINNED, raster("continent"))),
    ],
    "hosts": [
        Case("1 × 1 with 1,000 hosts, 2,000 runs", "well-mixed", ("hosts=1000",)),
        Case("1 × 1 with 4 × 10⁹ hosts, 2,000 runs", "well-mixed", ("hosts=4000000000",)),
    ],
    "large": [
        Case(
            "One run of 60 million hosts on 4096 × 4096",
            "landscape-country",
            ("replicas=1", THINNED, raster("continent")),
        ),
    ],
    "country": [
        *(times_the_replicas(factor, "landscape-country") for factor in (1, 10)),
        Case("`landscape-country`, ten times the hosts", "landscape-country", ("population_scale=10",)),
    ],
    "invasion": [times_the_replicas(factor, "landscape-invasion") for factor in (1, 10)],
}


def run_once(case: Case, threads: str) -> harness.Measurement:
    flags = ["--threads", case.threads or threads, *(f"--set={override}" for override in case.overrides)]
    with tempfile.TemporaryDirectory() as out:
        return harness.epigrid(harness.workload_path(case.workload), Path(out), *flags)


def rows(cases: list[Case], threads: str, repeats: int) -> Iterator[list[str]]:
    rounds = [[run_once(case, threads) for case in cases] for _ in range(repeats)]
    for case, runs in zip(cases, zip(*rounds, strict=True), strict=True):
        seconds, memory = statistics.median(run.seconds for run in runs), max(run.peak_mebibytes for run in runs)
        ratio = statistics.median(run.seconds / first.seconds for run, (first, *_) in zip(runs, rounds, strict=True))
        yield [case.name, f"{seconds:.2f}", f"{memory:.0f}", "" if case is cases[0] else f"{ratio:.2f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--repeats", type=int, default=3, help="how often each case runs; the median counts")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    table = (row for group in args.groups or GROUPS for row in rows(GROUPS[group], args.threads, args.repeats))
    harness.print_table(["Case", "Seconds", "MiB", "Time, relative to the first of its group"], table)


if __name__ == "__main__":
    main()
