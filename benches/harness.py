"""What the benchmarks share: options, timing epigrid or a peer as a process, and printing tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCHES = Path(__file__).resolve().parent
EPIGRID = BENCHES.parent / "target" / "release" / "epigrid"
WORKLOADS = ["sir-sweep", "sir-large", "sir-endemic", "sir-many", "town-sweep", "walkers-sweep", "walkers-large"]
OPTION_WORKLOADS = ["sir-many-paired", "sir-many-far", "walkers-sparse"]
LANDSCAPE_WORKLOADS = ["landscape-country", "landscape-invasion"]


@dataclass
class Measurement:
    report: dict[str, Any]
    seconds: float
    processor_seconds: float
    peak_mebibytes: float
    stolen_seconds: float
    """How long a virtual machine's cores had work but were not run by the host, summed over the cores."""


def argument_parser(description: str, workloads: list[str], repeats: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("workloads", nargs="*", default=workloads)
    parser.add_argument("--threads", default="2")
    parser.add_argument("--repeats", type=int, default=repeats)
    return parser


def stolen_seconds() -> float:
    """The stolen time since the machine started. Only Linux reports it; elsewhere this returns 0."""
    stat = Path("/proc/stat")
    return int(stat.read_text().split()[8]) / os.sysconf("SC_CLK_TCK") if stat.exists() else 0


def measure(*command: str | Path, status: int = 0) -> Measurement:
    """Times a command that must print one JSON object and exit with `status`."""
    stolen, started = stolen_seconds(), time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL if status else None) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
    seconds = time.perf_counter() - started
    if process.returncode != status:
        raise SystemExit(f"{' '.join(map(str, command))} ended with status {process.returncode}")
    peak_mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    processor_seconds = usage.ru_utime + usage.ru_stime
    return Measurement(json.loads(printed), seconds, processor_seconds, peak_mebibytes, stolen_seconds() - stolen)


def epigrid(experiment: Path, out: Path, *flags: str, status: int = 0) -> Measurement:
    return measure(EPIGRID, "run", experiment, "--out", out, "--json", *flags, status=status)


def workload_path(workload: str) -> Path:
    return BENCHES / "workloads" / f"{workload}.toml"


def read_workload(workload: str) -> dict[str, Any]:
    return tomllib.loads(workload_path(workload).read_text())


def run_workload(workload: str, threads: str, backend: str) -> Measurement:
    with tempfile.TemporaryDirectory() as out:
        return epigrid(workload_path(workload), Path(out), "--threads", threads, "--backend", backend)


def peer(script: str, experiment: Path, *flags: str | Path) -> Measurement:
    return measure(sys.executable, BENCHES / "peers" / script, experiment, *flags)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints a Markdown table, showing each row as soon as it has been measured."""
    for cells in (header, ["---"] * len(header)):
        print(f"| {' | '.join(cells)} |")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
