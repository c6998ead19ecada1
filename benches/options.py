"""Looks for cliffs: the processor time for each infection with each option switched on alone, or in each experiment."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import harness

EXPERIMENTS = harness.BENCHES.parent / "experiments"
SHARED = [
    "paired=true",
    "output.series=true",
    "interventions.imports={ infect = 1, duration = 100 }",
    "interventions.doses={ vaccinate = 0.002 }",
    "interventions.doses={ vaccinate = 1, capacity = 10 }",
    "measures.share='active / people'",
]
SIR = [
    *SHARED,
    "interventions.lockdown={ scale = { p_infect = 0.9 }, start_above = 0.001 }",
    "forcing.p_infect='1 + 0.1 * cos(t / 10)'",
    "neighborhood=von_neumann",
    "far_contacts=0.001",
    "p_import=1e-6",
    "latent_steps=3",
    "immune_steps=500",
    "density=0.9",
    "p_immune=0.1",
    "p_vaccinated=0.1",
    "p_vaccinated=0.1;vaccine_efficacy=0.5",
]
# For each workload: the replicas that make it take about a second, and the options. A semicolon joins two settings.
OPTIONS = {
    "sir-sweep": (100, [*SIR, "boundary=closed", "start=clusters"]),
    "sir-many": (400, [*SIR, "boundary=torus", "start=random"]),
    "town-sweep": (40, [*SHARED, "forcing.p_i='1 + 0.1 * cos(t / 10)'", "vaccine_efficacy=0.5", "care_radius=5"]),
    "walkers-sweep": (2, [*SHARED, "pool=false", "p_crit=0.1", "p_fatal=0.01", "movement=avoid", "movement=still"]),
}
HEADER = ["Processor seconds", "Million infections", "Nanoseconds for each"]


def cost(experiment: Path, settings: list[str], threads: str) -> tuple[float, float]:
    """Returns the processor seconds and the infections."""
    with tempfile.TemporaryDirectory() as out:
        run = harness.epigrid(experiment, Path(out), "--threads", threads, *(f"--set={one}" for one in settings))
        infections = pl.read_parquet(Path(out) / "runs.parquet", columns=["total_infections"]).sum().item()
    return run.processor_seconds, max(infections, 1)


def figures(seconds: float, infections: float) -> list[str]:
    return [f"{seconds:.2f}", f"{infections / 1e6:.2f}", f"{1e9 * seconds / infections:.1f}"]


def option_rows(workload: str, threads: str) -> Iterator[list[str]]:
    replicas, options = OPTIONS[workload]
    path, plain = harness.workload_path(workload), [f"replicas={replicas}"]
    base = cost(path, plain, threads)
    yield [f"`{workload}`", *figures(*base), ""]
    for option in options:
        seconds, infections = cost(path, plain + option.split(";"), threads)
        yield [f"`{option}`", *figures(seconds, infections), f"{seconds / infections * base[1] / base[0]:.1f}×"]


def experiment_rows(threads: str) -> Iterator[list[str]]:
    for path in sorted([*EXPERIMENTS.glob("*.toml"), *EXPERIMENTS.glob("validation/*.toml")]):
        if "[calibrate" not in path.read_text():
            yield [f"`{path.relative_to(EXPERIMENTS)}`", *figures(*cost(path, [], threads))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=[*OPTIONS, "experiments"])
    parser.add_argument("--threads", default="2")
    args = parser.parse_args()
    for group in args.groups:
        if group == "experiments":
            harness.print_table(["Experiment", *HEADER], experiment_rows(args.threads))
        else:
            harness.print_table(["Option", *HEADER, "Ratio"], option_rows(group, args.threads))
        print()


if __name__ == "__main__":
    main()
