"""`epigrid.evaluate` and `epigrid.log_likelihood`: a model at given points, without a results folder."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from . import _native
from ._errors import InputError
from ._runner import open_runner
from ._source import POINTS, ExperimentLike, Source, drop_none, warn_of_model
from ._values import columns_of, describe_type, is_grid, is_list, is_map_key, items_of

if TYPE_CHECKING:
    from ._executor import ExecutorLike

_TABLE_DESIGN = {"design": {"kind": "table", "file": POINTS, "decimal": "."}}


def evaluate(
    model: ExperimentLike,
    points: Any,
    *,
    replicas: int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    paired: bool | None = None,
    threads: int | None = None,
    executor: ExecutorLike | None = None,
    backend: str = "auto",
    progress: bool | None = None,
    **fixed: Any,
) -> pl.DataFrame:
    """Runs a model at each of the given points, for tools such as SALib, Optuna and pyABC. It writes nothing.

    Args:
        model: A model's name, or an experiment as a file or dict, whose values the points then replace.
        points: One column per parameter and one row per point: a polars or pandas frame, a dict of columns or a list
            of dicts. In a dict, a single value stands for a whole column.
        replicas, seed, max_steps, paired: As in an experiment file, and by default the experiment's.
        threads, executor, backend, progress: As for `run`.
        **fixed: Parameters that are the same at every point, such as `size=64`.

    Returns:
        The runs table that a sweep of these values would have, with `point` counting the rows of `points` from 0.
        Rows that are equal get the same runs.
    """
    source = Source(model)
    cells = _add_points(source, _columns(points))
    settings = drop_none(replicas=replicas, seed=seed, max_steps=max_steps, paired=paired)
    if taken := {"design", "output"} & fixed.keys():
        raise InputError(f"`evaluate` takes no `{taken.pop()}`")
    experiment = source.load(_TABLE_DESIGN | settings | fixed, unset=cells)
    if experiment.has_series:
        warnings.warn("`evaluate` returns only the runs, and ignores `output.series`; `run` records them", stacklevel=2)
        fixed = {key: value for key, value in fixed.items() if key.partition(".")[0] not in ("output", "series")}
        experiment = source.load(_TABLE_DESIGN | settings | fixed | {"output": {}}, unset=cells)
    _refuse_other_sweeps(experiment, cells)
    warn_of_model(experiment)
    runner_context = open_runner(threads=threads, executor=executor, backend=backend, progress=progress)
    with source.relocating_errors(), runner_context as runner:
        return pl.DataFrame(runner.evaluate(experiment))


def log_likelihood(
    experiment: ExperimentLike,
    points: Any,
    filter_particles: int = 1000,
    seed: int = 0,
    *,
    threads: int | None = None,
    executor: ExecutorLike | None = None,
    backend: str = "auto",
    memory: str | None = None,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Estimates the likelihood of a calibration's fitted counts at each point, for other samplers. It writes nothing.

    Args:
        experiment: A file or a dict that has `[[calibrate.observe]]` tables.
        points: As for `evaluate`, with a column for each parameter that has a prior and no value.
        filter_particles: The runs that the particle filter follows. The estimate's variance falls as they grow.
        seed: Another seed gives independent estimates. With one seed, equal rows get equal estimates.
        threads, executor, backend, memory, progress: As for `run`.

    Returns:
        The points with `log_likelihood`, the logarithm of an unbiased estimate. It is -inf if that is 0.
    """
    if not 1 <= filter_particles < 2**32:
        raise InputError(f"`filter_particles` must be from 1 to {2**32 - 1:,}, not {filter_particles}")
    source, columns = Source(experiment), _columns(points)
    cells = _add_points(source, {name: column for name, column in columns.items() if name != "log_likelihood"})
    loaded = source.load(_TABLE_DESIGN | {"seed": seed}, unset=cells, for_likelihood=True)
    _refuse_other_sweeps(loaded, cells)
    warn_of_model(loaded)
    runner_context = open_runner(threads=threads, executor=executor, backend=backend, memory=memory, progress=progress)
    with source.relocating_errors(), runner_context as runner:
        estimates = runner.log_likelihoods(loaded, filter_particles)
    return pl.DataFrame(columns | {"log_likelihood": estimates}, strict=False)


def _add_points(source: Source, columns: dict[str, list[Any]]) -> dict[str, list[str]]:
    """Gives the source the table of points, and returns its cells."""
    if source.path:
        # Paths in an experiment file are relative to the file, but these are relative to the working directory.
        columns = columns | {name: list(map(_absolute, column)) for name, column in columns.items() if is_map_key(name)}
    cells = {name: [source.writer.cell(name, value) for value in column] for name, column in columns.items()}
    _count_rows(cells)
    source.writer.files[POINTS] = source.writer.csv(cells)
    return cells


def _refuse_other_sweeps(experiment: _native.Experiment, cells: dict[str, list[str]]) -> None:
    if experiment.points != _count_rows(cells):
        others = ", ".join(f"`{key}`" for key in experiment.swept if key not in cells)
        raise InputError(f"the experiment sweeps {others} too; make that a column of the points, or give it one value")


def _columns(points: Any) -> dict[str, list[Any]]:
    if hasattr(points, "to_frame"):
        # A series is a row if names label its values, and otherwise a column.
        is_row = all(isinstance(label, str) for label in getattr(points, "index", [0]))
        points = points.to_dict() if is_row else points.to_frame()
    if isinstance(points, Mapping):
        listed = {key: items_of(value) for key, value in points.items() if is_list(value) and not is_grid(key, value)}
        rows = max(map(len, listed.values()), default=1)
        return {key: listed[key] if key in listed else [value] * rows for key, value in points.items()}
    if (columns := columns_of(points)) is not None:
        return columns
    dicts: list[Any] = list(points) if is_list(points) else [None]
    if all(isinstance(point, Mapping) for point in dicts):
        names = dict.fromkeys(name for point in dicts for name in point)
        return {name: [point.get(name) for point in dicts] for name in names}
    raise TypeError(
        f"`points` must be a frame, a dict of columns or a list of dicts, not {describe_type(points)}; "
        "an array needs names, as in dict(zip(names, array.T))"
    )


def _absolute(value: object) -> object:
    return os.path.abspath(value) if isinstance(value, str | os.PathLike) else value


def _count_rows(cells: dict[str, list[str]]) -> int:
    rows = max(map(len, cells.values()), default=0)
    if rows == 0:
        raise InputError("`points` is empty: it needs a column and a row")
    for name, column in cells.items():
        if len(column) != rows:
            raise InputError(f"the column `{name}` has a length of {len(column)}, and another has {rows}")
        if "" in column:
            raise InputError(f"`{name}` has no value\n --> row {column.index('')} of the points")
    return rows
