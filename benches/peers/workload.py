"""Code that the peers share: listing the runs of an experiment file, and reporting their time as a line of JSON.

Only the part of the format that the workloads use is read: [params], and [sweep] with lists or from/to/count ranges.
"""

import itertools
import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Params = dict[str, Any]
Array = NDArray[Any]
Seed = list[int]


class Workload(NamedTuple):
    runs: list[tuple[Params, Seed]]
    max_steps: int


def read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text())


def values_of(axis: list[Any] | dict[str, Any]) -> list[Any]:
    if isinstance(axis, list):
        return axis
    if axis.keys() != {"from", "to", "count"}:
        raise SystemExit(f"the peers do not implement the range {axis}")
    return [float(value) for value in np.linspace(axis["from"], axis["to"], axis["count"])]


def expand(experiment: dict[str, Any], defaults: Params, share: float = 1.0) -> Workload:
    """Lists the runs. A slow peer runs only `share` of the replicas, or of the steps if there is one replica."""
    axes = {name: values_of(axis) for name, axis in experiment.get("sweep", {}).items()}
    fixed = experiment.get("params", {})
    keys = experiment.keys() - {"model", "seed", "replicas", "max_steps", "params", "sweep"}
    if unknown := keys | ((fixed.keys() | axes.keys()) - defaults.keys()):
        raise SystemExit(f"this peer does not implement {sorted(unknown)}")
    points = [defaults | fixed | dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    replicas, max_steps = experiment.get("replicas", 1), experiment.get("max_steps", 1000)
    if replicas > 1:
        replicas = max(1, round(replicas * share))
    else:
        max_steps = max(1, round(max_steps * share))
    seed = experiment.get("seed", 0)
    return Workload([(p, [seed, point, r]) for point, p in enumerate(points) for r in range(replicas)], max_steps)


def report(workload: Workload, steps: Sequence[int], seconds: float) -> None:
    cells = (p["width"] * p["height"] for p, _ in workload.runs)
    print(json.dumps({"seconds": seconds, "cell_steps": sum(c * s for c, s in zip(cells, steps, strict=True))}))
