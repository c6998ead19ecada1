"""A cheap counter-based uniform (the SplitMix64 finalizer), so the Numba peers lose no time to NumPy's RNG."""

from numba import njit, uint64


@njit(inline="always")
def uniform(key: int, counter: int) -> float:
    z = uint64(key) + uint64(counter) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return ((z ^ (z >> uint64(31))) >> uint64(11)) * 2.0**-53
