"""Measures the speed-up from a second thread, and compares the back ends."""

import argparse
import statistics
from collections.abc import Iterator

import harness

BACKENDS = ["avx512", "avx2", "portable"]


def run_interleaved(workload: str, settings: list[tuple[str, str]], repeats: int) -> list[list[harness.Measurement]]:
    """Measures each (threads, back end) setting in rotation, so that changes in the machine's load affect all alike."""
    rounds = [[harness.run_workload(workload, *setting) for setting in settings] for _ in range(repeats)]
    return [list(runs) for runs in zip(*rounds, strict=True)]


def seconds(runs: list[harness.Measurement]) -> float:
    return statistics.median(run.seconds for run in runs)


def thread_rows(workloads: list[str], repeats: int) -> Iterator[list[str]]:
    for workload in workloads:
        one, two = map(seconds, run_interleaved(workload, [("1", "auto"), ("2", "auto")], repeats))
        yield [f"`{workload}`", f"{one:.2f}", f"{one / two:.2f}×"]


def backend_rows(workloads: list[str], backends: list[str], repeats: int) -> Iterator[list[str]]:
    for workload in workloads:
        first, *others = map(seconds, run_interleaved(workload, [("2", backend) for backend in backends], repeats))
        yield [f"`{workload}`", f"{first:.2f}", *(f"{first / other:.2f}" for other in others)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", default=[*harness.WORKLOADS, "sir-many-series", *harness.LANDSCAPE_WORKLOADS]
    )
    parser.add_argument("--backends", nargs="+", default=BACKENDS, help="the others are set beside the first")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    header = ["Workload", "Seconds on one thread", "Two threads"]
    harness.print_table(header, thread_rows(args.workloads, args.repeats))
    print()
    first, *others = args.backends
    header = ["Workload", f"Seconds with `{first}`", *(f"Speed of `{backend}`" for backend in others)]
    harness.print_table(header, backend_rows(args.workloads, args.backends, args.repeats))


if __name__ == "__main__":
    main()
