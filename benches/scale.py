"""Measures very large experiments: time, memory, and how quickly one is refused or stopped. Needs 10 GB of disk."""

import argparse
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import harness

TINY_GRID = "params = { size = 4, infectious_steps = 1 }"
HUGE_GRID = "max_steps = 100\nparams = { size = 32768, p_infect = 0.1, initial_infected = 1000000 }"


def short_runs(points: int, replicas: int) -> str:
    return f"replicas = {replicas}\n{TINY_GRID}\nsweep.p_infect = {{ from = 0.0001, to = 0.01, count = {points} }}"


CASES = {
    "10⁶ short runs, as 100 points": short_runs(100, 10**4),
    "10⁷ short runs, as 100 points": short_runs(100, 10**5),
    "10⁶ short runs, as 10⁵ points": short_runs(10**5, 10),
    "10⁷ short runs, as 10⁶ points": short_runs(10**6, 10),
    "Series of 10⁸ rows, at one point": "replicas = 10000\nmax_steps = 9999\noutput.series = true\n"
    "params = { size = 8, p_infect = 0.1, p_import = 0.002, immune_steps = 5 }",
    "32768² cells, 100 steps": HUGE_GRID,
}
REFUSALS = {
    "Refusing 10¹⁴ points": "[sweep]\n"
    + "".join(f"{p} = {{ from = 0, to = 1, count = 1e7 }}\n" for p in ("p_infect", "density")),
    "Refusing a run that does not fit in memory": "params = { size = 65536, immune_steps = 900 }",
}
INTERRUPTIONS = {"From Ctrl-C to the end of the process, on 32768²": HUGE_GRID}


def seconds_to_stop(experiment: Path, out: Path) -> float:
    with subprocess.Popen([harness.EPIGRID, "run", experiment, "--out", out], stderr=subprocess.DEVNULL) as process:
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        started = time.perf_counter()
        if process.wait() != 128 + signal.SIGINT:
            raise SystemExit("the run was over before it could be stopped")
        return time.perf_counter() - started


def rows(threads: str) -> Iterator[list[str]]:
    for name, text in (CASES | REFUSALS | INTERRUPTIONS).items():
        with tempfile.TemporaryDirectory() as scratch:
            experiment, out = Path(scratch, "e.toml"), Path(scratch, "out")
            experiment.write_text(f"model = 'sir'\n{text}")
            if name in CASES:
                run = harness.epigrid(experiment, out, "--threads", threads)
                rate = f"{run.report['runs'] / run.seconds:,.0f}" if "short" in name else ""
                yield [name, f"{run.seconds:.2f}", f"{run.peak_mebibytes:.0f}", rate]
            elif name in REFUSALS:
                yield [name, f"{harness.epigrid(experiment, out, '--memory', '16G', status=2).seconds:.3f}", "", ""]
            else:
                yield [name, f"{seconds_to_stop(experiment, out):.2f}", "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", default="2")
    harness.print_table(["Case", "Seconds", "MiB", "Runs a second"], rows(parser.parse_args().threads))


if __name__ == "__main__":
    main()
