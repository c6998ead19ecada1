"""Running epigrid and its peers as whole processes, and printing tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCHES = Path(__file__).resolve().parent
EPIGRID = BENCHES.parent / "target" / "release" / "epigrid"
WORKLOADS = ["sir-sweep", "sir-large", "sir-endemic", "sir-many", "town-sweep", "walkers-sweep", "walkers-large"]


@dataclass
class Measured:
    report: dict[str, Any]
    seconds: float
    """From the start of the process to its end."""
    processor_seconds: float
    mebibytes: float
    """The most that it had in memory."""
    stolen_seconds: float
    """For how long a virtual machine's cores had work but were not run by its host, summed over the cores."""


def stolen_seconds() -> float:
    """Since the machine started. Only Linux tells."""
    stat = Path("/proc/stat")
    return int(stat.read_text().split()[8]) / os.sysconf("SC_CLK_TCK") if stat.exists() else 0


def measure(*command: str | Path, status: int = 0) -> Measured:
    """Runs a command that prints one JSON object and ends with `status`."""
    stolen, started = stolen_seconds(), time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL if status else None) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
    seconds = time.perf_counter() - started
    if process.returncode != status:
        raise SystemExit(f"{' '.join(map(str, command))} ended with status {process.returncode}")
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measured(json.loads(printed), seconds, usage.ru_utime + usage.ru_stime, mebibytes, stolen_seconds() - stolen)


def epigrid(experiment: Path, out: Path, *flags: str, status: int = 0) -> Measured:
    return measure(EPIGRID, "run", experiment, "--out", out, "--json", *flags, status=status)


def path_of(workload: str) -> Path:
    return BENCHES / "workloads" / f"{workload}.toml"


def run_workload(workload: str, threads: str, backend: str) -> Measured:
    with tempfile.TemporaryDirectory() as out:
        return epigrid(path_of(workload), Path(out), "--threads", threads, "--backend", backend)


def peer(script: str, experiment: Path, *flags: str | Path) -> Measured:
    return measure(sys.executable, BENCHES / "peers" / script, experiment, *flags)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown, each row as soon as it is known."""
    for cells in (header, ["---"] * len(header)):
        print(f"| {' | '.join(cells)} |")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
