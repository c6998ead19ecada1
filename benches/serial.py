"""Measures the serial share of each workload, lengthened to ten seconds, and predicts the speed-up on many cores."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness

SECONDS = 10
CORES = 128


def unused_share(run: harness.Measurement) -> float:
    """For a run on two threads: the core time that the process did not use, divided by its processor time."""
    return max(2 * run.seconds - run.processor_seconds, 0) / run.processor_seconds


def serial_share(run: harness.Measurement) -> float:
    """`unused_share` without the stolen time, during which a virtual machine's host withheld a core."""
    return max(unused_share(run) - run.stolen_seconds / run.processor_seconds, 0)


def lengthened(workload: str, factor: float) -> list[str]:
    """The settings that give a workload about so many times its work."""
    experiment = harness.read_workload(workload)
    if "replicas" in experiment:
        return [f"replicas={round(experiment['replicas'] * factor)}"]
    if workload != "sir-large":
        return [f"max_steps={round(experiment['max_steps'] * factor)}"]
    # Its outbreaks soon cover the grid, so only a larger one makes it longer.
    params, times = experiment["params"], round(factor**0.5)
    sides = [f"{side}={params[side] * times}" for side in ("width", "height")]
    return [*sides, f"initial_infected={params['initial_infected'] * times**2}"]


def run(workload: str, settings: list[str]) -> harness.Measurement:
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--set={setting}" for setting in settings]
        return harness.epigrid(harness.workload_path(workload), Path(out), "--threads", "2", *flags)


def rows(workloads: list[str], repeats: int) -> Iterator[list[str]]:
    for workload in workloads:
        settings = lengthened(workload, SECONDS / run(workload, []).seconds)
        runs = [run(workload, settings) for _ in range(repeats)]
        serial, unused = (statistics.median(map(share, runs)) for share in (serial_share, unused_share))
        shares = [f"{100 * share:.2f} %" for share in (serial, unused)]
        yield [
            f"`{workload}`",
            f"{statistics.median(run.seconds for run in runs):.1f}",
            *shares,
            f"{1 / (serial + (1 - serial) / CORES):.0f}×",
        ]


def main() -> None:
    args = harness.argument_parser(__doc__, harness.WORKLOADS, repeats=3).parse_args()
    header = ["Workload", "Seconds", "Serial share", "With stolen time", f"{CORES} cores, by Amdahl's law"]
    harness.print_table(header, rows(args.workloads, args.repeats))


if __name__ == "__main__":
    main()
