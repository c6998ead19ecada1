"""Compares each workload's time with that of the latest release, which is built from the repository's history."""

import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness

WORKLOADS = [
    *harness.WORKLOADS,
    *harness.OPTION_WORKLOADS,
    "custom-sweep",
    "custom-endemic",
    "sir-many-series",
    "curves-ragged",
]


def build_release() -> Path:
    source = subprocess.run([harness.BENCHES.parent / "scripts" / "release-source"], check=True, capture_output=True)
    folder = Path(source.stdout.decode().strip())
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=folder, check=True)
    return folder / "target" / "release" / "epigrid"


def seconds(program: Path, workload: str, threads: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        flags = ["--out", out, "--threads", threads, "--json"]
        return harness.measure(program, "run", harness.workload_path(workload), *flags).seconds


def rows(release: Path, workloads: list[str], threads: str, repeats: int) -> Iterator[list[str]]:
    programs = (release, harness.EPIGRID)
    for workload in workloads:
        pairs = [[seconds(program, workload, threads) for program in programs] for _ in range(repeats)]
        before, now = map(statistics.median, zip(*pairs, strict=True))
        speedup = statistics.median(old / new for old, new in pairs)
        yield [f"`{workload}`", f"{before:.2f}", f"{now:.2f}", f"{speedup:.2f}×"]


def main() -> None:
    parser = harness.argument_parser(__doc__, WORKLOADS, repeats=9)
    parser.add_argument("--program", type=Path, help="an epigrid to compare with, in place of the release")
    args = parser.parse_args()
    table = rows(args.program or build_release(), args.workloads, args.threads, args.repeats)
    harness.print_table(["Workload", "Seconds of the release", "Seconds now", "Speed"], table)


if __name__ == "__main__":
    main()
