"""What recording every step adds to a sweep, beside the time that polars takes to write the same table."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness

WORKLOADS = ["sir-many-series", "curves-ragged"]
HEADER = [
    "Workload",
    "Million rows",
    "Seconds without series",
    "With series",
    "Ratio",
    "polars' seconds",
    "Added time over polars'",
    "CPU",
    "MiB",
    "Folder over polars' file",
]


def one_round(workload: str, threads: str) -> list[float]:
    """The figures of the table's columns, all from one minute of the machine."""
    with tempfile.TemporaryDirectory() as scratch:
        path, out = harness.path_of(workload), Path(scratch, "with")
        without = harness.epigrid(path, Path(scratch, "without"), "--threads", threads, "--set", "series=false")
        run = harness.epigrid(path, out, "--threads", threads)
        polars = harness.peer("polars_write.py", out / "series", Path(scratch, "polars.parquet")).report
        folder_bytes = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    return [
        polars["rows"] / 1e6,
        without.seconds,
        run.seconds,
        run.seconds / without.seconds,
        polars["seconds"],
        (run.seconds - without.seconds) / polars["seconds"],
        run.processor_seconds / run.seconds,
        run.mebibytes,
        folder_bytes / polars["bytes"],
    ]


def rows(workloads: list[str], threads: str, repeats: int) -> Iterator[list[str]]:
    formats = ["{:.1f}", "{:.2f}", "{:.2f}", "{:.2f}×", "{:.2f}", "{:.2f}×", "{:.0%}", "{:.0f}", "{:.2f}×"]
    for workload in workloads:
        medians = map(statistics.median, zip(*(one_round(workload, threads) for _ in range(repeats)), strict=True))
        yield [f"`{workload}`", *(spelling.format(median) for spelling, median in zip(formats, medians, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--threads", default="2")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    os.environ["POLARS_MAX_THREADS"] = args.threads
    harness.print_table(HEADER, rows(args.workloads, args.threads, args.repeats))


if __name__ == "__main__":
    main()
