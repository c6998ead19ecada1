"""Measures the Python package's overhead: sweeps compared with the command, and the time of single small calls."""

import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import epigrid
import harness

WORKLOADS = ["sir-sweep", "sir-many", "town-sweep", "walkers-sweep"]
SCRIPT = """
import sys, time
started = time.perf_counter()
import epigrid
results = epigrid.run(sys.argv[1], out=sys.argv[2], threads=int(sys.argv[3]))
print('{"seconds": %f}' % (time.perf_counter() - started))
"""


def sweep_row(workload: str, threads: str, repeats: int) -> list[str]:
    """Alternates the command and Python, so that changes in the machine's load affect both equally."""
    experiment = harness.workload_path(workload)
    rounds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as scratch:
            command = harness.epigrid(experiment, Path(scratch, "command"), "--threads", threads)
            python = harness.measure(sys.executable, "-c", SCRIPT, experiment, Path(scratch, "python"), threads)
            rounds.append((command.seconds, python.report["seconds"], python.seconds))
    base, *others = map(statistics.median, zip(*rounds, strict=True))
    return [f"`{workload}`", f"{base:.2f}", *(f"{seconds:.2f} ({seconds / base - 1:+.0%})" for seconds in others)]


def call_rows() -> Iterator[list[str]]:
    simulation = epigrid.Simulation("sir", size=16, p_import=0.01, immune_steps=3)
    town = epigrid.town.mapInit(10, 30, p_ii=0.1, seed=1)
    calls: dict[str, Callable[[], object]] = {
        "`evaluate`, one run on 8 × 8": lambda: epigrid.evaluate("sir", {"p_infect": 0.1}, size=8),
        "`Simulation.step`, on 16 × 16": simulation.step,
        "`virusMove`, on 10 × 30": lambda: epigrid.town.virusMove(town),
    }
    for name, call in calls.items():
        yield [name, f"{1000 * statistics.median(timeit.repeat(call, number=1, repeat=1000)):.3f}"]


def main() -> None:
    args = harness.argument_parser(__doc__, WORKLOADS, repeats=5).parse_args()
    header = ["Workload", "The command, seconds", "`import epigrid` and `run`", "The whole Python process"]
    harness.print_table(header, (sweep_row(workload, args.threads, args.repeats) for workload in args.workloads))
    print()
    harness.print_table(["Call", "Milliseconds"], call_rows())


if __name__ == "__main__":
    main()
