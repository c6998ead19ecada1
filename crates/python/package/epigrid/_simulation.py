"""One run, stepped by hand."""

from __future__ import annotations

import operator
import warnings
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError
from ._source import ExperimentLike, Source, drop_none, warn_of_model
from ._values import scalar_to_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_STEPS = 100_000_000
_MAX_REPLICAS = 100_000_000


class Simulation:
    """One run at step 0. It is the run that `epigrid sim` makes from the same values and seed.

    Args:
        model: A model's name, or an experiment as a file or dict.
        seed: By default the experiment's, or 0.
        max_steps: Where the run ends, unless it dies out. By default the experiment's; a model's name sets no limit.
        point: Which point of the experiment's sweep to run.
        replica: Which replica to run.
        threads, backend: As for `run`.
        **params: The model's parameters. A `map` may be an array of labels, and a raster one of numbers.

    >>> sim = epigrid.Simulation("town", seed=1, width=30, height=10)
    >>> sim.grid.shape
    (10, 30)
    """

    __module__ = "epigrid"

    def __init__(
        self,
        model: ExperimentLike,
        *,
        seed: int | None = None,
        max_steps: int | None = None,
        point: int | None = None,
        replica: int = 0,
        threads: int | None = None,
        backend: str = "auto",
        **params: Any,
    ) -> None:
        source = Source(model)
        if max_steps is None and source.is_model_name:
            max_steps = _MAX_STEPS
        experiment = source.load(drop_none(seed=seed, max_steps=max_steps) | params)
        warn_of_model(experiment)
        if point is None and experiment.points > 1:
            swept = ", ".join(experiment.swept)
            warnings.warn(f"this is point 0 of {experiment.points}, over {swept}; `point` picks another", stacklevel=2)
        point = _checked_index("point", point or 0, experiment.points)
        replica = _checked_index("replica", replica, _MAX_REPLICAS)
        with source.relocating_errors():
            self._run = _native.Simulation(experiment, point, replica, _native.Machine(threads, backend))
        self._model, self._legend = experiment.model, experiment.legend

    def step(self, n: int = 1) -> bool:
        """Makes `n` steps. Returns False if the run ended first: then it stays at its last step."""
        if operator.index(n) < 0:
            raise InputError(f"`n` must be at least 0, not {n}")
        return self._run.step(min(n, _MAX_STEPS + 1))

    def set(self, **params: Any) -> None:
        """Changes probabilities, rates and the like from the next step on. If any value is invalid, none changes."""
        self._run.set(
            [(name, None if value is None else scalar_to_text(name, value)) for name, value in params.items()]
        )

    def copy(self, seed: int | None = None) -> Self:
        """An independent copy. Without a `seed` it would go on identically, and with one it has other random numbers.

        Waits that are under way are then drawn again, given the time already waited. Copies of paired runs that get
        the same `seed` stay paired.
        """
        if seed is not None and not 0 <= operator.index(seed) < 2**64:
            raise InputError(f"`seed` must be a whole number from 0 to 2^64 - 1, not {seed}")
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__ | {"_run": self._run.copy(seed)}
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def assign(self, mask: ArrayLike, state: str) -> None:
        """Puts the people of the cells where `mask` is true in a state, now. People already in it keep their waits.

        >>> sim = epigrid.Simulation("sir", size=8, initial_infected=3)
        >>> sim.assign(sim.grid == sim.labels["infected"], "recovered")
        >>> sim.stats["recovered"], sim.ended
        (3, True)
        """
        cells = np.asarray(mask)
        if cells.ndim != 2 or cells.dtype != bool and not np.isin(cells, (0, 1)).all():
            raise InputError("`mask` must be an array of True and False, with a row for each row of the grid")
        self._run.assign(cells.astype(bool, copy=False).tobytes(), (cells.shape[0], cells.shape[1]), state)

    @property
    def grid(self) -> NDArray[np.uint8]:
        """A copy of the cells, with row 0 on top. `labels` says what the numbers are."""
        cells, rows = self._run.grid()
        return np.frombuffer(cells, np.uint8).reshape(rows, -1)

    @property
    def counts(self) -> NDArray[np.int64]:
        """The people in each state, row and column. The states are in the order of `stats`."""
        cells, shape = self._run.counts()
        return np.frombuffer(cells, np.uint32).reshape(shape).astype(np.int64)

    @property
    def labels(self) -> dict[str, int]:
        """The number in `grid` for each kind of cell."""
        return {look.name: look.label for look in self._legend}

    @property
    def stats(self) -> dict[str, Any]:
        """The latest step's row of the series: `step`, a count for each state, `active`, `new_infections` and so on."""
        return self._run.stats()

    @property
    def outputs(self) -> dict[str, Any]:
        """The run's row of outputs so far: `attack_rate`, `peak_active` and so on."""
        return self._run.outputs()

    @property
    def ended(self) -> bool:
        """Whether the run has died out or reached `max_steps`."""
        return self._run.has_ended()

    @property
    def run_seed(self) -> int:
        """The run's own seed, as in the runs table."""
        return self._run.run_seed()

    def plot(self, *, style: Literal["colormap", "fancy"] = "colormap", ax: Axes | None = None) -> Figure:
        """Draws the grid as squares of colour or as symbols, and returns the matplotlib figure."""
        from ._plot_grid import STYLES

        if style not in STYLES:
            raise InputError(f"`style` must be `colormap` or `fancy`, not {style!r}")
        return STYLES[style](self.grid, self._legend, ax, True)

    def __repr__(self) -> str:
        stats = self.stats
        ending = "died out" if self.outputs["extinct"] else "cut short" if self.ended else f"{stats['active']:,} active"
        return f"<Simulation of {self._model} at step {stats['step']}: {ending}>"


def _checked_index(name: str, index: int, count: int) -> int:
    if not 0 <= operator.index(index) < count:
        raise InputError(f"there is no {name} {index}: they go from 0 to {count - 1}")
    return index
