"""What can go wrong, sorted by whose fault it is."""


class Error(Exception):
    """The base of epigrid's exceptions. None of them loses a run that was stored."""

    __module__ = "epigrid"


class InputError(Error, ValueError):
    """An experiment or argument is at fault, or does not fit the folder or the machine."""

    __module__ = "epigrid"
    _parts: tuple[str, tuple[str, int]] | None = None
    """The message alone, then the name of the text at fault and the line in it."""


class FolderError(Error, OSError):
    """The system failed, as on a full disk, or another process is writing to the folder."""

    __module__ = "epigrid"


class RunError(Error, RuntimeError):
    """Some runs failed. The message names them by point and replica."""

    __module__ = "epigrid"
