"""Measures the speed-up from a second thread, predicts the speed-up on 64 cores, and compares the back ends."""

import argparse
import statistics
from collections.abc import Iterator

import harness

CORES = 64
BACKENDS = ["avx512", "avx2", "portable"]


def run_interleaved(workload: str, settings: list[tuple[str, str]], repeats: int) -> list[list[harness.Measurement]]:
    """Measures each (threads, back end) setting in rotation, so that changes in the machine's load affect all alike."""
    rounds = [[harness.run_workload(workload, *setting) for setting in settings] for _ in range(repeats)]
    return [list(runs) for runs in zip(*rounds, strict=True)]


def seconds(runs: list[harness.Measurement]) -> float:
    return statistics.median(run.seconds for run in runs)


def unused_share(run: harness.Measurement) -> float:
    """For a run on two threads: the core time that the process did not use, divided by its processor time."""
    return max(2 * run.seconds - run.processor_seconds, 0) / run.processor_seconds


def serial_share(run: harness.Measurement) -> float:
    """`unused_share` without the stolen time, during which a virtual machine's host withheld a core."""
    return max(unused_share(run) - run.stolen_seconds / run.processor_seconds, 0)


def thread_rows(workloads: list[str], repeats: int) -> Iterator[list[str]]:
    for workload in workloads:
        one, two = run_interleaved(workload, [("1", "auto"), ("2", "auto")], repeats)
        serial, unused = (statistics.median(map(share, two)) for share in (serial_share, unused_share))
        speedup, predicted = seconds(one) / seconds(two), 1 / (serial + (1 - serial) / CORES)
        shares = [f"{100 * share:.1f} %" for share in (serial, unused)]
        yield [f"`{workload}`", f"{seconds(one):.2f}", f"{speedup:.2f}×", *shares, f"{predicted:.0f}×"]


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
    header = ["Workload", "Seconds on one thread", "Two threads", "Serial share", "With stolen time"]
    harness.print_table([*header, f"{CORES} cores, by Amdahl's law"], thread_rows(args.workloads, args.repeats))
    print()
    first, *others = args.backends
    header = ["Workload", f"Seconds with `{first}`", *(f"Speed of `{backend}`" for backend in others)]
    harness.print_table(header, backend_rows(args.workloads, args.backends, args.repeats))


if __name__ == "__main__":
    main()
