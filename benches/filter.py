"""Compares the particle filter with one in Numba, and measures how its cost grows with its size and with the days.

Both filter made-up counts with the model of experiments/real/school.toml.
"""

import argparse
import statistics
import sys
import time
import tomllib
from collections.abc import Iterator

import numba
import numpy as np
import polars as pl

import epigrid
import harness

sys.path.insert(0, str(harness.BENCHES / "peers"))
import numba_filter
from workload import Array

VALUES = numba_filter.Values(beta=4.0, p_bed=0.8, bed_days=3.0, rest_days=2.0, immune_share=0.3, first_cases=3)
DISPERSION = 20.0
COUNTS = np.array(
    [
        [7, 22, 66, 150, 250, 290, 245, 165, 95, 50, 25, 11, 5, 2],
        [0, 1, 3, 14, 40, 95, 165, 200, 185, 140, 85, 48, 24, 11],
    ]
).T
# The size of the filter, and the days.
CASES = [(64, 14), (1000, 14), (16_000, 14), (1000, 7)]
PARTICLE_STEPS = 1_000_000


def epigrid_estimates(counts: Array, size: int, passes: int, threads: int) -> Array:
    experiment = tomllib.loads((harness.BENCHES.parent / "experiments" / "real" / "school.toml").read_text())
    data = pl.DataFrame(counts, ["in_bed", "convalescent"], orient="row").with_row_index("day")
    del experiment["calibrate"]["date"]
    experiment["calibrate"] |= {"data": data, "step": "day"}
    # Equal points would share one seed.
    points = VALUES._asdict() | {"beta": VALUES.beta + 1e-9 * np.arange(passes)}
    points |= {"in_bed.dispersion": DISPERSION, "convalescent.dispersion": DISPERSION}
    found = epigrid.log_likelihood(experiment, pl.DataFrame(points), size, threads=threads)
    return found["log_likelihood"].to_numpy()


def log_mean(estimates: Array) -> str:
    return f"{np.logaddexp.reduce(estimates) - np.log(len(estimates)):.2f}"


def rows(threads: int, repeats: int) -> Iterator[list[str]]:
    numba.set_num_threads(threads)
    numba_filter.log_likelihoods(VALUES, COUNTS.copy(), DISPERSION, 2, 2)
    for size, days in CASES:
        counts, steps = COUNTS[:days].copy(), size * (days - 1 + numba_filter.OFFSET)
        passes, own_seconds, peer_seconds = threads * max(2, PARTICLE_STEPS // (threads * steps)), [], []
        for _ in range(repeats):
            started = time.perf_counter()
            own = epigrid_estimates(counts, size, passes, threads)
            between = time.perf_counter()
            peer = numba_filter.log_likelihoods(VALUES, counts, DISPERSION, size, passes)
            own_seconds.append(between - started)
            peer_seconds.append(time.perf_counter() - between)
        speeds = [passes * steps / statistics.median(seconds) / 1e6 for seconds in (own_seconds, peer_seconds)]
        figures = [*(f"{speed:.2f}" for speed in speeds), f"{speeds[0] / speeds[1]:.2f}×"]
        yield [f"{size:,}", str(days), *figures, f"{log_mean(own)} / {log_mean(peer)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    header = ["Filter particles", "Days", "epigrid, million particle-steps/s", "Numba", "Ratio", "Log-likelihoods"]
    harness.print_table(header, rows(args.threads, args.repeats))


if __name__ == "__main__":
    main()
