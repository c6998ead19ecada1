"""Measures the time that recording every step adds to a sweep, compared with polars writing the same table."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness

WORKLOADS = ["sir-many-series", "curves-ragged"]
COLUMN_FORMATS = {
    "Million rows": "{:.1f}",
    "Seconds without series": "{:.2f}",
    "With series": "{:.2f}",
    "Ratio": "{:.2f}×",
    "polars' seconds": "{:.2f}",
    "Added time over polars'": "{:.2f}×",
    "CPU": "{:.0%}",
    "MiB": "{:.0f}",
    "Folder over polars' file": "{:.2f}×",
}


def one_round(workload: str, threads: str) -> list[float]:
    """Measures every column of the table in quick succession, so that all see the same load on the machine."""
    with tempfile.TemporaryDirectory() as scratch:
        path, out = harness.workload_path(workload), Path(scratch, "with")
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
        run.peak_mebibytes,
        folder_bytes / polars["bytes"],
    ]


def rows(workloads: list[str], threads: str, repeats: int) -> Iterator[list[str]]:
    for workload in workloads:
        medians = map(statistics.median, zip(*(one_round(workload, threads) for _ in range(repeats)), strict=True))
        yield [f"`{workload}`", *map(str.format, COLUMN_FORMATS.values(), medians)]


def main() -> None:
    args = harness.argument_parser(__doc__, WORKLOADS, repeats=5).parse_args()
    os.environ["POLARS_MAX_THREADS"] = args.threads
    harness.print_table(["Workload", *COLUMN_FORMATS], rows(args.workloads, args.threads, args.repeats))


if __name__ == "__main__":
    main()
