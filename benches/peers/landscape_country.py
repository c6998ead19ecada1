"""`landscape-country` with SciPy and Numba: an FFT convolves the sources, and each cell draws a binomial."""

import numpy as np
from numba import njit
from scipy import fft

import landscape_common
from landscape_common import WAIT_BITS, WAITS, Run, cells_of_random_hosts, power_kernel, waits
from workload import Array, Params


@njit(nogil=True, cache=True)
def advance(
    rng: np.random.Generator,
    step: int,
    hosts: Array,
    susceptible: Array,
    infectious: Array,
    far: Array,
    local_rate: float,
    onsets: Array,
    recoveries: Array,
    latent: Array,
    illness: Array,
) -> tuple[int, int]:
    """Makes one step, and returns its infections and recoveries. `onsets` and `recoveries` are circular calendars."""
    days, today = len(onsets), step % len(onsets)
    infections = recovered = 0
    for cell in range(len(hosts)):
        if susceptible[cell]:
            hazard = far[cell] + local_rate * infectious[cell] / hosts[cell]
            n, u = susceptible[cell], rng.random()
            caught = 0
            # n × hazard bounds the chance of any infection, so most cells need no exponential.
            if u < n * hazard:
                chance = -np.expm1(-hazard)
                if n * chance > 20:
                    caught = rng.binomial(n, chance)
                else:
                    term, u = np.exp(-n * hazard), 1 - u
                    while u > term and caught < n:
                        u -= term
                        caught += 1
                        term *= (n - caught + 1) / caught * chance / (1 - chance)
            susceptible[cell] -= caught
            infections += caught
            for _ in range(caught):
                bits = int(rng.random() * (WAITS * WAITS))
                onset = step + latent[bits & (WAITS - 1)]
                onsets[onset % days, cell] += 1
                recoveries[(onset + illness[bits >> WAIT_BITS]) % days, cell] += 1
        infectious[cell] += onsets[today, cell] - recoveries[today, cell]
        recovered += recoveries[today, cell]
        onsets[today, cell] = recoveries[today, cell] = 0
    return infections, recovered


def prepare(experiment: Params, hosts: Array) -> tuple[Run, int]:
    local, distant, onset, recovery = experiment["rules"]
    height, width = hosts.shape
    padded = (2 * height, 2 * width)
    spectrum = fft.rfft2(power_kernel(distant["kernel"], *(fft.fftfreq(n, 1 / n) for n in padded))).real

    def convolve(grid: Array) -> Array:
        """Transforms one axis at a time, to skip the rows that are only padding."""
        rows = fft.fft(fft.rfft(grid, padded[1], axis=1), padded[0], axis=0, overwrite_x=True)
        rows *= spectrum
        return np.asarray(fft.irfft(fft.ifft(rows, axis=0, overwrite_x=True)[:height], padded[1], axis=1)[:, :width])

    normalized_rate = distant["rate"] / convolve(hosts.astype(float))
    latent, illness = waits(onset["after"]), waits(recovery["after"])
    flat, first = hosts.ravel(), experiment["states"]["infectious"]["initial_count"]
    running_total = flat.cumsum()

    def run(_: int, replica: int, max_steps: int) -> tuple[int, int]:
        rng = np.random.default_rng(replica)
        onsets, recoveries = np.zeros((2, latent[-1] + illness[-1] + 1, flat.size), np.int32)
        cells = cells_of_random_hosts(rng, running_total, first)
        infectious = np.bincount(cells, minlength=flat.size).astype(np.int32)
        np.add.at(recoveries, (rng.choice(illness, first), cells), 1)
        susceptible, total, active, step = flat - infectious, first, first, 0
        while active and step < max_steps:
            step += 1
            far = convolve(normalized_rate * infectious.reshape(hosts.shape)).ravel()
            new, gone = advance(
                rng, step, flat, susceptible, infectious, far, local["rate"], onsets, recoveries, latent, illness
            )
            total, active = total + new, active + new - gone
        return step, total

    return run, 1


if __name__ == "__main__":
    landscape_common.main(prepare)
