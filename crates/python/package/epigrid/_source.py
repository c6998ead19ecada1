"""Where an experiment comes from: a file, a dict or a model's name."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _native
from ._document import Document
from ._errors import InputError
from ._values import describe

PathLike = str | os.PathLike[str]
ExperimentLike = PathLike | Mapping[str, Any]

POINTS = "<points>"
"""The name of a table of points that has no file."""
_WRITTEN = "the experiment"


class Source:
    def __init__(self, experiment: ExperimentLike) -> None:
        self.document = Document()
        self.path: Path | None = None
        self.is_model_name = isinstance(experiment, str) and _native.Experiment.is_model_name(experiment)
        if self.is_model_name:
            self.document.write({"model": experiment})
        elif isinstance(experiment, Mapping):
            self.document.write(experiment)
        elif isinstance(experiment, str | os.PathLike):
            self.path = Path(experiment).expanduser()
        else:
            raise TypeError(f"an experiment is a path, a dict or a model's name, not {describe(experiment)}")

    def load(self, settings: Mapping[str, Any], unset: Iterable[str] = ()) -> _native.Experiment:
        """Reads it, with `settings` applied as `--set` applies them. None takes a parameter back to its default."""
        document = self.document
        overrides = [f"{key}={document.toml(key, value)}" for key, value in settings.items() if value is not None]
        removals = [*unset, *(key for key, value in settings.items() if value is None)]
        name, text = (str(self.path), None) if self.path else (_WRITTEN, "\n".join(document.lines))
        with self.explaining():
            return _native.Experiment(name, text, document.files, overrides, removals)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Makes errors point into the user's dict or rows, and not into text that they never saw."""
        try:
            yield
        except InputError as error:
            message, (name, line) = error._parts or ("", ("", 0))
            if name == POINTS:
                error.args = (f"{message}\n --> row {line - 2} of the points" if line > 1 else message,)
            elif name == _WRITTEN:
                error.args = (message if self.is_model_name else f"{message}\n --> {self.document.places[line - 1]}",)
            raise


def given(**options: object) -> dict[str, object]:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}
