"""Writes the made-up rasters of the `landscape` benchmarks, unless they are newer than this script."""

from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from scipy import ndimage

SCRIPT = Path(__file__).resolve()


def smooth_noise(seed: int, side: int, lengths: tuple[float, ...]) -> NDArray[np.float64]:
    """Standard normal noise, with an equal part that is correlated over each of these lengths."""
    rng = np.random.default_rng(seed)
    layers = [ndimage.gaussian_filter(rng.normal(size=(side, side)), length) for length in lengths]
    total = np.sum([layer / layer.std() for layer in layers], axis=0)
    return np.asarray((total - total.mean()) / total.std())


def country() -> NDArray[Any]:
    """Ten million people on 512 × 512 cells, from empty land to cities."""
    people = np.exp(1.8 * smooth_noise(1, 512, (1.5, 6, 24)))
    return np.asarray(np.rint(people * 1e7 / people.sum()))


def continent() -> NDArray[Any]:
    """64 copies of the country on 4096 × 4096 cells, so that the two differ only in size."""
    return np.tile(country().astype(np.uint16), (8, 8))


def orchards() -> NDArray[Any]:
    """Patches of up to 40 trees a cell, on 1024 × 1024 cells."""
    return np.asarray(np.clip(np.rint(20 * smooth_noise(2, 1024, (2, 12)) + 8), 0, 40))


def write(path: Path, hosts: NDArray[Any]) -> None:
    """Renames the file into place, so that an interrupted write is never taken for a finished raster."""
    place = {"crs": "EPSG:3035", "transform": rasterio.Affine(1000, 0, 4e6, 0, -1000, 3e6)}
    shape = {"height": hosts.shape[0], "width": hosts.shape[1], "count": 1, "dtype": "uint16"}
    partial = path.with_suffix(".partial.tif")
    with rasterio.open(partial, "w", compress="deflate", predictor=2, **shape, **place) as raster:
        raster.write(hosts.astype(np.uint16), 1)
    partial.replace(path)


def main() -> None:
    for draw in (country, continent, orchards):
        path = SCRIPT.parent / "workloads" / f"{draw.__name__}.tif"
        if not path.exists() or path.stat().st_mtime < SCRIPT.stat().st_mtime:
            write(path, draw())


if __name__ == "__main__":
    main()
