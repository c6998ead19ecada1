"""The `walkers` model in Numba: people move one after another, in a freshly shuffled order each day."""

from typing import Any

import numpy as np
from numba import njit

from splitmix import uniform
from workload import Array, Params, Seed

FULL = 1_000_000  # health and defence are in millionths
METHODS = ("list",)
DY = np.array([-1, -1, -1, 0, 0, 1, 1, 1])
DX = np.array([-1, 0, 1, -1, 1, -1, 0, 1])
PERSON = np.dtype([(name, np.int32) for name in (
    "y", "x", "health", "defense", "recovery_day", "contagious_from", "damage_from", "immune_until")])  # fmt: skip

DEFAULTS = {
    "width": 100, "height": 100, "people": 3000, "initial_infected": 10, "p_infect": 0.1, "pool": True,
    "illness_steps": 14, "incubation_mean": 3.0, "incubation_sd": 1.0, "damage_delay_mean": 5.0,
    "damage_delay_sd": 1.5, "immune_steps": 30, "damage": 0.12, "heal_sick": 0.02, "heal_healthy": 0.05,
    "defense_mean": 0.1, "defense_sd": 0.05, "defense_gain": 0.005, "move_min_health": 0.5,
}  # fmt: skip


def run(p: Params, seed: Seed, max_steps: int, method: str = "list") -> Array:
    """Makes one run, and returns a row per step of (susceptible, active, dead, new_infections)."""
    if p["initial_infected"] > p["people"]:
        raise SystemExit("initial_infected is above people")
    rng = np.random.default_rng(seed)
    people = np.zeros(p["people"], PERSON)
    cells = rng.choice(p["height"] * p["width"], people.size, replace=False)
    people["y"], people["x"] = np.divmod(cells, p["width"])
    people["health"] = FULL
    people["defense"] = np.rint(FULL * np.clip(rng.normal(p["defense_mean"], p["defense_sd"], people.size), 0, 1))
    delays = tuple(float(p[k]) for k in ("incubation_mean", "incubation_sd", "damage_delay_mean", "damage_delay_sd"))
    shares = tuple(
        round(FULL * p[k]) for k in ("damage", "heal_sick", "heal_healthy", "defense_gain", "move_min_health")
    )
    rules = (p["initial_infected"], p["p_infect"], p["pool"], p["illness_steps"], int(min(p["immune_steps"], 1 << 30)))
    return simulate(people, p["height"], p["width"], *rules, delays, shares, rng, max_steps)


@njit(inline="always")
def wrap(value: int, size: int) -> int:
    return value + size if value < 0 else value - size if value >= size else value


@njit(inline="always")
def infect(person: Any, day: int, illness: int, delays: tuple[float, ...], rng: np.random.Generator) -> None:
    person.recovery_day = day + illness
    person.contagious_from = day + max(1, round(rng.normal(delays[0], delays[1])))
    person.damage_from = day + max(0, round(rng.normal(delays[2], delays[3])))


@njit(nogil=True, cache=True)
def simulate(
    people: Array,
    height: int,
    width: int,
    initial: int,
    p_infect: float,
    pool: bool,
    illness: int,
    immune: int,
    delays: tuple[float, ...],
    shares: tuple[int, ...],
    rng: np.random.Generator,
    max_steps: int,
) -> Array:
    damage, heal_sick, heal_healthy, gain, mobile = shares
    key, draw, carry = rng.integers(0, 1 << 62), 0, rng.random()
    grid = np.full((height, width), -1, np.int32)
    for i in range(people.size):
        grid[people[i].y, people[i].x] = i
    for i in range(initial):
        infect(people[i], 0, illness, delays, rng)
    order, alive = np.arange(people.size).astype(np.int32), people.size
    contacts, free = np.empty(8 * people.size, np.int32), np.empty(9, np.int64)
    rows = np.zeros((max_steps + 1, 4), np.int64)
    rows[0] = (alive - initial, initial, 0, initial)
    for day in range(1, max_steps + 1):
        if rows[day - 1, 1] == 0:
            return rows[:day]
        for i in range(people.size):  # heal
            p = people[i]
            if p.health > 0:
                if p.recovery_day == day:
                    p.recovery_day, p.immune_until = 0, day + immune
                    p.defense = min(FULL, p.defense + gain * illness)
                p.health = min(FULL, p.health + (p.health * heal_sick // FULL if p.recovery_day else heal_healthy))
        for k in range(alive):  # move, with a Fisher-Yates shuffle in the same loop
            draw += 2
            j = k + int(uniform(key, draw - 1) * (alive - k))
            order[k], order[j] = order[j], order[k]
            p = people[order[k]]
            if p.health >= mobile:
                count = 0
                for d in range(8):
                    free[count] = d
                    count += grid[wrap(p.y + DY[d], height), wrap(p.x + DX[d], width)] < 0
                if count:
                    d = free[int(uniform(key, draw) * count)]
                    grid[p.y, p.x] = -1
                    p.y, p.x = wrap(p.y + DY[d], height), wrap(p.x + DX[d], width)
                    grid[p.y, p.x] = order[k]
        count, new = 0, 0
        for i in range(people.size):  # infect
            p = people[i]
            if p.recovery_day and p.contagious_from <= day:
                for d in range(8):
                    j = grid[wrap(p.y + DY[d], height), wrap(p.x + DX[d], width)]
                    if j >= 0 and people[j].recovery_day == 0 and people[j].immune_until <= day:
                        contacts[count] = j
                        count += 1
        carry += p_infect * count
        hits = int(carry)
        carry -= hits
        for k in range(count):
            draw += 1
            if uniform(key, draw) < (hits / (count - k) if pool else p_infect):
                hits -= 1
                if people[contacts[k]].recovery_day == 0:
                    infect(people[contacts[k]], day, illness, delays, rng)
                    new += 1
        alive, active, susceptible = 0, 0, 0
        for i in range(people.size):  # damage
            p = people[i]
            if p.recovery_day and p.damage_from <= day:
                p.health -= damage * (FULL - p.defense) // FULL
                if p.health <= 0:
                    p.recovery_day, grid[p.y, p.x] = 0, -1
            if p.health > 0:
                order[alive] = i
                alive += 1
                active += p.recovery_day > 0
                susceptible += p.recovery_day == 0 and p.immune_until <= day
        rows[day] = (susceptible, active, people.size - alive, new)
    return rows
