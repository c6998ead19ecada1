"""Loads an experiment from any of its sources: a file, a dict or a model's name."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _native
from ._errors import InputError
from ._toml_writer import TomlWriter
from ._values import describe_type

PathLike = str | os.PathLike[str]
ExperimentLike = PathLike | Mapping[str, Any]

POINTS = "<points>"
"""The file name given to the in-memory table of points that `evaluate` builds."""
_GENERATED_NAME = "the experiment"


class Source:
    def __init__(self, experiment: ExperimentLike) -> None:
        self.writer = TomlWriter()
        self.path: Path | None = None
        self.is_model_name = isinstance(experiment, str) and _native.Experiment.is_model_name(experiment)
        if self.is_model_name:
            self.writer.write({"model": experiment})
        elif isinstance(experiment, Mapping):
            self.writer.write(experiment)
        elif isinstance(experiment, str | os.PathLike):
            self.path = Path(experiment).expanduser()
        else:
            raise TypeError(f"an experiment is a path, a dict or a model's name, not {describe_type(experiment)}")

    def load(
        self, settings: Mapping[str, Any], unset: Iterable[str] = (), *, for_likelihood: bool = False
    ) -> _native.Experiment:
        """Loads the experiment, and applies `settings` as `--set` does. None resets a parameter to its default."""
        writer = self.writer
        overrides = [f"{key}={writer.toml(key, value)}" for key, value in settings.items() if value is not None]
        removals = [*unset, *(key for key, value in settings.items() if value is None)]
        name, text = (str(self.path), None) if self.path else (_GENERATED_NAME, "\n".join(writer.lines))
        with self.relocating_errors():
            return _native.Experiment(name, text, writer.files, overrides, removals, for_likelihood)

    @contextmanager
    def relocating_errors(self) -> Iterator[None]:
        """Makes errors point into the user's dict or rows, instead of into the generated text."""
        try:
            yield
        except InputError as error:
            message, (name, line) = error._parts or ("", ("", 0))
            if name == POINTS:
                error.args = (f"{message}\n --> row {line - 2} of the points" if line > 1 else message,)
            elif name == _GENERATED_NAME:
                error.args = (message if self.is_model_name else f"{message}\n --> {self.writer.places[line - 1]}",)
            raise


def warn_of_model(experiment: _native.Experiment) -> None:
    """Gives the model's warnings at the line that called the calling function."""
    for warning in experiment.model_warnings():
        warnings.warn(warning, stacklevel=3)


def drop_none(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}
