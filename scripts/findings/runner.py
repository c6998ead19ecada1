"""Runs the files in experiments/ with the `epigrid` command, and reads what it writes."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import polars as pl

ROOT = Path(__file__).resolve().parents[2]


def run_epigrid(*args: str | Path) -> bytes:
    """Runs the command and returns its standard output. Progress and errors go to the terminal."""
    return subprocess.check_output([ROOT / "target" / "release" / "epigrid", *args])


@dataclass
class Results:
    folder: Path

    def table(self, name: str) -> pl.DataFrame:
        """Reads a table such as `runs`, `summary`, `curves` or `series/*`."""
        return pl.read_parquet(self.folder / f"{name}.parquet")

    def table_of_ended_runs(self, name: str) -> pl.DataFrame:
        """Reads a table, after checking that every outbreak died out before `max_steps`."""
        if not pl.read_parquet(self.folder / "runs.parquet", columns=["extinct"])["extinct"].all():
            raise ValueError(f"max_steps cut short some runs in {self.folder}")
        return self.table(name)

    def effects(self, baseline: str) -> pl.DataFrame:
        run_epigrid("compare", self.folder, "--baseline", baseline)
        return self.table("effects")


@dataclass
class ExperimentRunner:
    folder: Path
    reuse: bool = False
    """Whether to keep the runs that are already in the folder."""
    bootstrap_resamples: int = 200

    def flags(self, experiment: str) -> list[str]:
        return [] if self.reuse else ["--force"]

    def run(self, experiment: str) -> Results:
        out = self.folder / experiment
        run_epigrid("run", ROOT / "experiments" / f"{experiment}.toml", "--out", out, *self.flags(experiment))
        return Results(out)
