"""Runs the files in experiments/ with the `epigrid` command, and reads what it writes."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import polars as pl

ROOT = Path(__file__).resolve().parents[2]


def epigrid(*args: str | Path) -> bytes:
    """Its progress and errors show, and its summary is returned."""
    return subprocess.check_output([ROOT / "target" / "release" / "epigrid", *args])


@dataclass
class Results:
    folder: Path

    def table(self, name: str) -> pl.DataFrame:
        """`runs`, `summary`, `curves` and so on, or `series/*`."""
        return pl.read_parquet(self.folder / f"{name}.parquet")

    def finished(self, name: str) -> pl.DataFrame:
        """The same, for an analysis that needs every outbreak to have run its course."""
        if not pl.read_parquet(self.folder / "runs.parquet", columns=["extinct"])["extinct"].all():
            raise ValueError(f"max_steps cut short some runs in {self.folder}")
        return self.table(name)

    def effects(self, baseline: str) -> pl.DataFrame:
        epigrid("compare", self.folder, "--baseline", baseline)
        return self.table("effects")


@dataclass
class Lab:
    folder: Path
    reuse: bool = False
    """Whether runs that are already in the folder are kept."""
    resamples: int = 200
    """For each bootstrap."""

    def flags(self, experiment: str) -> list[str]:
        return [] if self.reuse else ["--force"]

    def run(self, experiment: str) -> Results:
        out = self.folder / experiment
        epigrid("run", ROOT / "experiments" / f"{experiment}.toml", "--out", out, *self.flags(experiment))
        return Results(out)
