"""Grid epidemic experiments: fast, exactly repeatable, and straight into dataframes.

>>> import epigrid
>>> results = epigrid.run({"model": "sir", "replicas": 20, "sweep": {"p_infect": [0.04, 0.08]}})
>>> results.summary["replicas"].to_list()
[20, 20]
"""

from importlib import import_module as _import

from . import _fork as _fork
from ._errors import Error, FolderError, InputError, RunError
from ._native import VERSION as __version__

# Not imported from `typing`, because that import would take longer than the rest of the command's start-up.
TYPE_CHECKING = False

__all__ = [
    "Calibration",
    "Error",
    "FolderError",
    "InputError",
    "Results",
    "RunError",
    "Simulation",
    "__version__",
    "calibrate",
    "compare",
    "evaluate",
    "load",
    "log_likelihood",
    "run",
    "town",
]

if TYPE_CHECKING:
    from . import town
    from ._calibration import Calibration
    from ._evaluate import evaluate, log_likelihood
    from ._folders import calibrate, compare, load, run
    from ._results import Results
    from ._simulation import Simulation
else:
    # Each name is imported when it is first used, so that the `epigrid` command does not pay for it.
    _MODULE_OF = {
        "Calibration": "_calibration",
        "calibrate": "_folders",
        "Results": "_results",
        "Simulation": "_simulation",
        "compare": "_folders",
        "evaluate": "_evaluate",
        "load": "_folders",
        "log_likelihood": "_evaluate",
        "run": "_folders",
    }

    def __getattr__(name: str) -> object:
        if name == "town":
            return _import(".town", __name__)
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(_import(f".{_MODULE_OF[name]}", __name__), name))

    def __dir__() -> list[str]:
        return __all__
