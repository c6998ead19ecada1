"""A bootstrap particle filter for the model of experiments/real/school.toml, written for speed in Numba.

The model is compiled into the filter, a particle is one row of an array, and each thread makes whole passes.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit, prange
from scipy import stats

from workload import Array

BOYS, OFFSET, BACKGROUND, AGES = 763, 2, 0.001, 24
# A row holds these counts, and then the boys in bed and the convalescent ones by their days in that state.
SUSCEPTIBLE, INFECTIOUS, IN_BED, CONVALESCENT, COHORTS = range(5)


class Values(NamedTuple):
    beta: float
    p_bed: float
    bed_days: float
    rest_days: float
    immune_share: float
    first_cases: int


def hazards(mean: float) -> Array:
    """The chance that a gamma wait ends on each day from the first, if its sd is half its mean."""
    left = np.append(1, stats.gamma(4, scale=mean / 4).sf(np.arange(1, AGES) + 0.5))
    return np.append(1 - left[1:] / left[:-1], 1)


@njit(inline="always")
def binomial(trials: int, chance: float) -> int:
    """Inversion for small means, where it is quicker than Numba's own."""
    if trials == 0:
        return 0
    rare = min(chance, 1 - chance)
    if trials * rare > 30:
        return int(np.random.binomial(trials, chance))
    left, mass, odds, value = np.random.random(), 1.0, rare / (1 - rare), 0
    square, exponent = 1 - rare, trials
    while exponent > 0:
        mass *= square if exponent & 1 else 1.0
        square, exponent = square * square, exponent >> 1
    while left > mass and value < trials:
        left -= mass
        value += 1
        mass *= odds * (trials - value + 1) / value
    return value if rare == chance else trials - value


@njit(inline="always")
def age(row: Array, state: int, hazard: Array, entering: int, day: int) -> int:
    """Moves a state's cohorts on by a day, and returns how many boys leave it. The cohorts form a ring buffer."""
    first, leaving, unseen, days = COHORTS + (state - IN_BED) * AGES, 0, row[state], 0
    while unseen > 0:
        at = first + (day - 1 - days) % AGES
        unseen -= row[at]
        ended = binomial(row[at], hazard[days])
        row[at] -= ended
        leaving += ended
        days += 1
    row[first + day % AGES] = entering
    row[state] += entering - leaving
    return leaving


@njit(cache=True)
def one_pass(values: Values, waits: Array, counts: Array, k: float, size: int) -> float:
    rows = np.zeros((size, COHORTS + 2 * AGES), np.int16)
    spare, logs, log_likelihood, log_mean = np.empty_like(rows), np.zeros(size), 0.0, 0.0
    for row in rows:
        row[SUSCEPTIBLE] = BOYS - binomial(BOYS, values.immune_share) - values.first_cases
        row[INFECTIOUS] = values.first_cases
    for day in range(1, OFFSET + len(counts)):
        for index, row in enumerate(rows):
            infected = binomial(row[SUSCEPTIBLE], -math.expm1(-values.beta * row[INFECTIOUS] / BOYS))
            to_bed = binomial(row[INFECTIOUS], values.p_bed)
            row[SUSCEPTIBLE] -= infected
            row[INFECTIOUS] += infected - to_bed
            age(row, CONVALESCENT, waits[1], age(row, IN_BED, waits[0], to_bed, day), day)
            for series in range(2 if day >= OFFSET else 0):
                count, mean = counts[day - OFFSET, series], row[IN_BED + series] + BACKGROUND
                logs[index] += count * math.log(mean) - (count + k) * math.log(1 + mean / k)
        if day < OFFSET:
            continue
        for count in counts[day - OFFSET]:
            log_likelihood += math.lgamma(count + k) - math.lgamma(k) - math.lgamma(count + 1) - count * math.log(k)
        highest = logs.max()
        weights = np.exp(logs - highest)
        total = weights.sum()
        log_mean = highest + math.log(total / size)
        if total * total < size / 2 * (weights * weights).sum():
            source, reached, start = 0, weights[0], np.random.random()
            for slot in range(size):
                while reached < (slot + start) * total / size and source < size - 1:
                    source += 1
                    reached += weights[source]
                for column in range(rows.shape[1]):
                    spare[slot, column] = rows[source, column]
            rows, spare, log_likelihood, log_mean = spare, rows, log_likelihood + log_mean, 0.0
            logs[:] = 0
    return log_likelihood + log_mean


@njit(parallel=True, cache=True)
def _passes(values: Values, waits: Array, counts: Array, dispersion: float, size: int, passes: int) -> Array:
    estimates = np.empty(passes)
    for number in prange(passes):
        np.random.seed(number)
        estimates[number] = one_pass(values, waits, counts, dispersion, size)
    return estimates


def log_likelihoods(values: Values, counts: Array, dispersion: float, size: int, passes: int) -> Array:
    """Independent estimates. `counts` has a row for each day, with the boys in bed and the convalescent ones."""
    waits = np.array([hazards(values.bed_days), hazards(values.rest_days)])
    return np.asarray(_passes(values, waits, counts, dispersion, size, passes))
