"""The base class of `Results` and `Calibration`."""

from pathlib import Path

from ._runner import open_runner
from ._source import PathLike
from ._tables import TempFolder


class ResultsBase:
    path: Path
    """The results folder. A temporary one lasts as long as this object."""
    model: str
    """The model's name."""
    runs_new: int
    """The number of runs that this call made."""

    def __init__(self, path: Path, scratch: TempFolder | None, model: str, runs_new: int) -> None:
        self.path, self._scratch, self.model, self.runs_new = path.absolute(), scratch, model, runs_new

    def report(self, to: PathLike | None = None) -> Path:
        """Writes the page of `epigrid report`, by default as `report.html` in the folder, and returns its path."""
        with open_runner() as runner:
            return runner.report(self.path, None if to is None else Path(to).expanduser())

    def _location(self) -> str:
        return f"in {'a temporary folder' if self._scratch else self.path}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
