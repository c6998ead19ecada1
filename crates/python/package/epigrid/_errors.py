"""The package's exceptions."""


class Error(Exception):
    """The base of epigrid's exceptions. Runs that were already stored survive all of them."""

    __module__ = "epigrid"


class InputError(Error, ValueError):
    """An experiment or argument is invalid, or does not fit the folder or the machine."""

    __module__ = "epigrid"
    _parts: tuple[str, tuple[str, int]] | None = None
    """The message without its location, then the location as a file name and a line number."""


class FolderError(Error, OSError):
    """The system failed, as on a full disk, or another process is writing to the folder."""

    __module__ = "epigrid"


class RunError(Error, RuntimeError):
    """Some runs failed. The message names them by point and replica."""

    __module__ = "epigrid"
