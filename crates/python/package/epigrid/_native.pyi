"""Types of the Rust extension module. It is private: the Python modules around it are the public interface."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, Literal, final

__all__ = [
    "VERSION",
    "Calibrated",
    "Experiment",
    "FolderStatus",
    "Frame",
    "Look",
    "Machine",
    "Runner",
    "Simulation",
    "main",
    "read_parquet",
]

VERSION: str

def main(launcher: list[str], args: list[str]) -> int: ...
def read_parquet(file: bytes) -> Frame: ...

@final
class Frame:
    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...

@final
class Look:
    name: Final[str]
    label: Final[int]
    symbol: Final[str]
    color: Final[tuple[int, int, int]]
    ink: Final[tuple[int, int, int]]
    shape: Final[Literal["circle", "square", "plus", "crossed_circle"]]

@final
class Experiment:
    def __new__(
        cls,
        name: str,
        text: str | None,
        files: dict[str, bytes],
        overrides: list[str],
        removals: list[str],
        for_likelihood: bool,
    ) -> Experiment: ...
    @staticmethod
    def is_model_name(text: str) -> bool: ...
    def warnings(self) -> list[str]: ...
    def model_warnings(self) -> list[str]: ...
    has_series: Final[bool]
    model: Final[str]
    points: Final[int]
    max_steps: Final[int]
    attack_rate_column: Final[str]
    swept: Final[list[str]]
    states: Final[list[str]]
    legend: Final[list[Look]]

@final
class FolderStatus:
    experiment: Final[Experiment]
    complete: Final[bool]
    runs: Final[int]
    runs_missing: Final[int]
    runs_cut_short: Final[int]
    points_not_converged: Final[int]
    damaged: Final[list[Path]]

@final
class Calibrated:
    model: Final[str]
    series: Final[list[str]]
    priors: Final[list[tuple[str, bool]]]
    posterior: Final[Frame]
    marginals: Final[Frame]
    generations: Final[Frame]
    fit: Final[Frame]
    states: Final[Frame | None]
    histories: Final[Frame | None]
    log_evidence: Final[float | None]
    verdict: Final[str]
    scores: Final[list[tuple[str, int, int, float]]]
    warnings: Final[list[str]]
    complete: Final[bool]
    runs: Final[int]
    runs_new: Final[int]
    effective_sample_size: Final[float]
    damaged: Final[list[Path]]

@final
class Machine:
    def __new__(
        cls,
        threads: int | None = None,
        backend: str = "auto",
        memory: str | None = None,
        worker_limit: int | None = None,
    ) -> Machine: ...

@final
class Runner:
    def __new__(
        cls,
        machine: Machine,
        *,
        force: bool = False,
        dispatcher: object = None,
        observer: Callable[[str, int, int], None] | None = None,
    ) -> Runner: ...
    def run(self, experiment: Experiment, out: Path) -> tuple[FolderStatus, int, str | None]: ...
    def open(self, path: Path, scratch: Path) -> FolderStatus: ...
    def calibrate(self, experiment: Experiment, out: Path) -> Calibrated: ...
    def open_calibration(self, path: Path) -> Calibrated | None: ...
    def compare(self, path: Path, baseline: list[str]) -> tuple[FolderStatus, str | None]: ...
    def maps(
        self, path: Path, point: int, replicas: int | None, by: int | None
    ) -> tuple[bytearray, int, list[list[float]] | None]: ...
    def report(self, path: Path, to: Path | None) -> Path: ...
    def evaluate(self, experiment: Experiment) -> Frame: ...
    def log_likelihoods(self, experiment: Experiment, filter_particles: int) -> list[float]: ...
    def perform(self, task: bytes) -> bytes: ...

@final
class Simulation:
    def __new__(cls, experiment: Experiment, point: int, replica: int, machine: Machine) -> Simulation: ...
    def run_seed(self) -> int: ...
    def copy(self, seed: int | None) -> Simulation: ...
    def assign(self, mask: bytes, shape: tuple[int, int], state: str) -> None: ...
    def step(self, steps: int) -> bool: ...
    def set(self, values: list[tuple[str, str | None]]) -> None: ...
    def grid(self) -> tuple[bytearray, int]: ...
    def counts(self) -> tuple[bytearray, tuple[int, int, int]]: ...
    def stats(self) -> dict[str, Any]: ...
    def outputs(self) -> dict[str, Any]: ...
    def has_ended(self) -> bool: ...
