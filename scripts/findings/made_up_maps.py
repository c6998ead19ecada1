"""Draws the made-up rasters in experiments/maps. They lie in the open Atlantic, so that no one takes them for real."""

from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray

SIDE = 160


def smooth_noise(rng: np.random.Generator, length: float) -> NDArray[np.float64]:
    """Standard normal noise that is correlated over about `length` cells."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE)] * 2))
    noise = np.fft.ifft2(np.fft.fft2(rng.normal(size=(SIDE, SIDE))) * np.exp(-((np.pi * length * frequency) ** 2))).real
    return np.asarray((noise - noise.mean()) / noise.std())


def write(path: Path, hosts: NDArray[np.float64], cell_metres: float) -> None:
    place = {"crs": "EPSG:32624", "transform": rasterio.Affine(cell_metres, 0, 400_000, 0, -cell_metres, 4_000_000)}
    shape = {"width": SIDE, "height": SIDE, "count": 1, "dtype": "uint16"}
    with rasterio.open(path, "w", compress="deflate", predictor=2, **shape, **place) as raster:
        raster.write(np.rint(hosts).astype(np.uint16), 1)


def draw(folder: Path) -> None:
    rng, (row, column) = np.random.default_rng(4), np.indices((SIDE, SIDE))
    from_center = np.hypot(row - SIDE / 2, column - SIDE / 2)
    is_land = from_center + 7 * smooth_noise(rng, 16) + 2 * smooth_noise(rng, 4) < 62
    cities = [(45, 60, 1500), (105, 110, 2500), (110, 50, 700), (60, 115, 500)]
    people = 12 * np.exp(0.8 * smooth_noise(rng, 5))
    people += sum(peak * np.exp(-np.hypot(row - y, column - x) / 2.5) for y, x, peak in cities)
    write(folder / "island.tif", is_land * people, 1000)
    write(folder / "orchards.tif", np.clip(10 + 14 * smooth_noise(rng, 4) + 8 * smooth_noise(rng, 16), 0, 40), 100)
