"""Measures what forcing, measures, random waits and campaigns cost, each beside the same workload without them."""

import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import harness

Variant = tuple[str, Sequence[str]]
"""A workload, and the values of `--set`."""

NO_CAMPAIGNS = ["cull.enabled=false", "treat.enabled=false"]
COMPARISONS: dict[str, tuple[Variant, Variant]] = {
    "forcing": (("sir-sweep", []), ("sir-sweep-forced", [])),
    "gamma": (("custom-sweep", []), ("custom-sweep-gamma", [])),
    "campaigns-512": (("custom-ring", ["size=512", *NO_CAMPAIGNS]), ("custom-ring", ["size=512"])),
    "campaigns-4096": (("custom-ring", ["size=4096", *NO_CAMPAIGNS]), ("custom-ring", ["size=4096"])),
}


def seconds(variant: Variant, threads: str) -> float:
    workload, settings = variant
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--set={setting}" for setting in settings]
        return harness.epigrid(harness.workload_path(workload), Path(out), "--threads", threads, *flags).seconds


def rows(names: list[str], threads: str, repeats: int) -> Iterator[list[str]]:
    for name in names:
        pairs = [[seconds(variant, threads) for variant in COMPARISONS[name]] for _ in range(repeats)]
        plain, extended = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(extended / plain for plain, extended in pairs)
        yield [name, f"{plain:.2f}", f"{extended:.2f}", f"{ratio:.2f}×"]


def main() -> None:
    args = harness.argument_parser(__doc__, list(COMPARISONS), repeats=9).parse_args()
    table = rows(args.workloads, args.threads, args.repeats)
    harness.print_table(["Comparison", "Seconds without", "Seconds with", "Ratio"], table)


if __name__ == "__main__":
    main()
