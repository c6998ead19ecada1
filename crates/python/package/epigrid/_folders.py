"""The functions that work on results folders: `run`, `calibrate`, `load` and `compare`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._calibration import Calibration
from ._errors import InputError
from ._results import Results
from ._results_base import counted
from ._runner import open_runner
from ._source import ExperimentLike, PathLike, Source
from ._tables import Table, TempFolder
from ._values import scalar_to_text

if TYPE_CHECKING:
    import polars as pl

    from . import _native
    from ._executor import ExecutorLike


def run(
    experiment: ExperimentLike,
    *,
    out: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    force: bool = False,
    threads: int | None = None,
    executor: ExecutorLike | None = None,
    backend: str = "auto",
    memory: str | None = None,
    progress: bool | None = None,
) -> Results:
    """Runs an experiment, as `epigrid run` does. It makes only the missing runs, so the same call resumes.

    Args:
        experiment: The path of an experiment file, or a dict of the same shape.
        out: The results folder. By default it is `results/<file name>`, and for a dict a temporary one.
        set: Overrides of parameters and top-level keys, such as `{"replicas": 100}`.
        force: Whether to discard the results that are in the folder, and start over.
        threads: The number of threads; by default one per core. With an executor, the number per task; by default 1.
        executor: A `dask.distributed.Client` or a `concurrent.futures` executor to make the runs.
        backend: `auto`, `reference`, `portable`, `avx2` or `avx512`. All give the same results.
        memory: A limit for all simulations together, such as "4G".
        progress: Whether to show a bar. By default, terminals and notebooks get one.

    Raises:
        InputError: The experiment is invalid, or the folder holds a different one. Nothing was written.
        KeyboardInterrupt: After Ctrl-C, once the finished runs are stored.
    """
    source = Source(experiment)
    loaded = _load_and_warn(source, set)
    with (
        _destination(source, out) as (path, scratch),
        source.relocating_errors(),
        open_runner(
            threads=threads, executor=executor, backend=backend, memory=memory, force=force, progress=progress
        ) as runner,
    ):
        folder, runs_new, missing_samples = runner.run(loaded, path)
    if missing_samples:
        warnings.warn(missing_samples, stacklevel=2)
    return Results(folder, path, tables=path, runs_new=runs_new, scratch=scratch)


def calibrate(
    experiment: ExperimentLike,
    *,
    out: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    force: bool = False,
    threads: int | None = None,
    executor: ExecutorLike | None = None,
    backend: str = "auto",
    memory: str | None = None,
    progress: bool | None = None,
) -> Calibration:
    """Fits a model to case counts, as `epigrid calibrate` does. It resumes, and warns if the result is doubtful.

    The experiment needs a `calibrate` table, whose `data` may be a frame. The arguments are those of `run`.
    """
    source = Source(experiment)
    loaded = _load_and_warn(source, set)
    with (
        _destination(source, out) as (path, scratch),
        source.relocating_errors(),
        open_runner(
            threads=threads, executor=executor, backend=backend, memory=memory, force=force, progress=progress
        ) as runner,
    ):
        found = runner.calibrate(loaded, path)
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    return Calibration(found, path, scratch)


def _load_and_warn(source: Source, settings: Mapping[str, Any] | None) -> _native.Experiment:
    loaded = source.load(settings or {})
    for warning in loaded.warnings():
        warnings.warn(warning, stacklevel=3)
    return loaded


@contextmanager
def _destination(source: Source, out: PathLike | None) -> Iterator[tuple[Path, TempFolder | None]]:
    """Yields the folder to write to. On an error, deletes a temporary folder, or notes that any other can resume."""
    if out is None and source.path is None:
        scratch = TempFolder()
        try:
            yield scratch.path, scratch
        except BaseException:
            scratch.remove()
            raise
        return
    path = Path(out).expanduser() if out is not None else Path("results", source.path.stem if source.path else "")
    try:
        # Another thread may change the working directory while this one waits.
        yield path.absolute(), None
    except BaseException as error:
        if not isinstance(error, InputError | TypeError):
            error.add_note(f"The runs that were stored in {path} are safe: the same call carries on from them.")
        raise


def load(path: PathLike) -> Results | Calibration:
    """Opens a sweep's or a calibration's folder, finished or not, even while it is written. It changes nothing."""
    path = Path(path).expanduser()
    with open_runner() as runner, TempFolder() as scratch:
        if found := runner.open_calibration(path):
            _warn_of_damage(found.damaged)
            return Calibration(found, path)
        folder = runner.open(path, scratch.path)
        _warn_of_damage(folder.damaged)
        return Results(folder, path, tables=path if folder.complete else scratch.path)


def _warn_of_damage(damaged: list[Path]) -> None:
    if damaged:
        files = ", ".join(map(str, damaged))
        warnings.warn(f"missing or damaged: {files}; running the experiment again mends that", stacklevel=3)


def compare(results: Results | PathLike, baseline: str | Mapping[str, Any]) -> pl.DataFrame:
    """Each point's difference from a baseline, as `epigrid compare` computes it. It writes `effects.parquet` too.

    Args:
        results: Results, or their folder.
        baseline: Swept keys and their values at the points to compare with: `{"lockdown.enabled": False}`, or
            `"lockdown.enabled=false"`. `{"point": 3}` compares every other point with that one.

    Returns:
        One row per point and `output`: the `difference` and the `relative` one, each with `_low` and `_high`.
        For a sampled design, the folder also gets the effects pooled over the samples, as `effects_pooled.parquet`.
    """
    if isinstance(baseline, str):
        conditions = [baseline]
    else:
        conditions = [f"{name}={scalar_to_text(name, value)}" for name, value in baseline.items()]
    path = results.path if isinstance(results, Results) else Path(results).expanduser()
    with open_runner() as runner:
        folder, unmatched = runner.compare(path, conditions)
    if unmatched:
        warnings.warn(unmatched, stacklevel=2)
    if folder.runs_missing:
        lacking = counted(folder.runs_missing, "run")
        warnings.warn(f"the folder is unfinished, so the effects lack {lacking}", stacklevel=2)
    return Table([path / "effects.parquet"]).frame
