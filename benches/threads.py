"""What a second thread gains on each workload, what that predicts for 64 cores, and the back ends beside each other."""

import argparse
import statistics
from collections.abc import Iterator

import harness

CORES = 64
BACKENDS = ["avx512", "avx2", "portable"]


def take_turns(workload: str, settings: list[tuple[str, str]], repeats: int) -> list[list[harness.Measured]]:
    """The runs with each number of threads and back end. A slow minute of the machine falls on all of them."""
    rounds = [[harness.run_workload(workload, *setting) for setting in settings] for _ in range(repeats)]
    return [list(runs) for runs in zip(*rounds, strict=True)]


def seconds(runs: list[harness.Measured]) -> float:
    return statistics.median(run.seconds for run in runs)


def unused_share(run: harness.Measured) -> float:
    """Of a run on two threads: the time for which a core did not work for it, over all its processor time."""
    return max(2 * run.seconds - run.processor_seconds, 0) / run.processor_seconds


def serial_share(run: harness.Measured) -> float:
    """The part of that for which a core was idle. For the rest, the host of a virtual machine withheld the core."""
    return max(unused_share(run) - run.stolen_seconds / run.processor_seconds, 0)


def thread_rows(workloads: list[str], repeats: int) -> Iterator[list[str]]:
    for workload in workloads:
        one, two = take_turns(workload, [("1", "auto"), ("2", "auto")], repeats)
        serial, unused = (statistics.median(map(share, two)) for share in (serial_share, unused_share))
        gain, predicted = seconds(one) / seconds(two), 1 / (serial + (1 - serial) / CORES)
        shares = [f"{100 * share:.1f} %" for share in (serial, unused)]
        yield [f"`{workload}`", f"{seconds(one):.2f}", f"{gain:.2f}×", *shares, f"{predicted:.0f}×"]


def backend_rows(workloads: list[str], backends: list[str], repeats: int) -> Iterator[list[str]]:
    for workload in workloads:
        first, *others = map(seconds, take_turns(workload, [("2", backend) for backend in backends], repeats))
        yield [f"`{workload}`", f"{first:.2f}", *(f"{first / other:.2f}" for other in others)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=[*harness.WORKLOADS, "sir-many-series"])
    parser.add_argument("--backends", nargs="+", default=BACKENDS, help="the others are set beside the first")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    header = [
        "Workload",
        "Seconds on one thread",
        "Two threads",
        "Serial share",
        "With stolen time",
        f"{CORES} cores, by Amdahl's law",
    ]
    harness.print_table(header, thread_rows(args.workloads, args.repeats))
    print()
    first, *others = args.backends
    header = ["Workload", f"Seconds with `{first}`", *(f"Speed of `{backend}`" for backend in others)]
    harness.print_table(header, backend_rows(args.workloads, args.backends, args.repeats))


if __name__ == "__main__":
    main()
