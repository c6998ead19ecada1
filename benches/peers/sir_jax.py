"""The `sir` model in JAX on the CPU: one byte per cell, and a whole run in one jitted while_loop.

Draws come from an inline hash, which XLA fuses into the stencil. Set PRNG to threefry2x32, rbg or
unsafe_rbg to use jax.random instead, which is several times slower.
"""

import os
from functools import partial

os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import process_pool
from workload import Params, Seed

# The loop's state: the step, the grid, the total infections, and the last step that had a new infection.
Carry = tuple[jax.Array, jax.Array, jax.Array, jax.Array]

PRNG = os.environ.get("PRNG", "hash")


def uniform(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    if PRNG != "hash":
        return jax.random.uniform(jax.random.wrap_key_data(key[: 2 if PRNG == "threefry2x32" else 4], impl=PRNG), shape)
    z = (lax.iota(jnp.uint32, shape[0] * shape[1]).reshape(shape) + key[0]) * jnp.uint32(0x9E3779B1) ^ key[1]
    z = (z ^ (z >> 16)) * jnp.uint32(0x7FEB352D)
    z = (z ^ (z >> 15)) * jnp.uint32(0x846CA68B)
    return (z >> 8).astype(jnp.float32) * 2.0**-24


def count(mask: jax.Array) -> jax.Array:
    """Counts the true cells. Slices are first added as bytes, because XLA's own reduction is slower than a step."""
    slices: jax.Array = sum(mask.astype(jnp.uint8).reshape(np.gcd(mask.size, 16), -1))
    return slices.sum(dtype=jnp.int32)


@partial(jax.jit, static_argnames=("infectious", "immune"))
def simulate(
    first: jax.Array, keys: jax.Array, p_infect: float, max_steps: int, infectious: int, immune: float
) -> tuple[jax.Array, jax.Array]:
    # A cell's timer counts down from `initial`. At 0 the cell is susceptible; permanent immunity stops the timer at 1.
    recovered, floor = (1, 1) if immune == float("inf") else (int(immune), 0)
    initial = jnp.uint8(recovered + infectious)

    def step(carry: Carry) -> Carry:
        t, timer, total, last = carry
        infected = lax.optimization_barrier(jnp.pad((timer > recovered).astype(jnp.uint8), 1, mode="wrap"))
        rows = infected[:-2] + infected[1:-1] + infected[2:]
        near = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
        escape = 1.0
        for bit in (1, 2, 4, 8):
            escape *= jnp.where(near & bit, (1 - p_infect) ** bit, 1)
        timer = jnp.where((timer == 0) & (uniform(keys[t], timer.shape) >= escape), initial, timer - (timer > floor))
        new = count(timer == initial)
        return t + 1, timer, total + new, jnp.where(new > 0, t + 1, last)

    start = (0, first * initial, count(first), 0)
    steps, _, total, _ = lax.while_loop(lambda c: (c[0] < max_steps) & (c[0] < c[3] + infectious), step, start)
    return steps, total


def run(p: Params, seed: Seed, max_steps: int) -> tuple[int, int]:
    rng = np.random.default_rng(seed)
    first = np.zeros((p["height"], p["width"]), bool)
    first.ravel()[rng.choice(first.size, p["initial_infected"], replace=False)] = True
    # The length is rounded up so that the warm-up, which compiles `simulate`, has the same shape.
    keys = rng.integers(1 << 32, size=(max_steps // 1024 * 1024 + 1024, 4), dtype=np.uint32)
    steps, total = simulate(first, keys, p["p_infect"], max_steps, p["infectious_steps"], p["immune_steps"])
    return int(steps), int(total)


if __name__ == "__main__":
    process_pool.main(run)
