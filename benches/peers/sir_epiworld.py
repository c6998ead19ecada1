"""The `sir` model in epiworldpy, with the torus as an edge list and only native update functions.

The stock ModelSIR recovers at a daily rate; a chain of infectious states, each left with
probability 1, gives the fixed duration. Each process builds the network once, before timing starts.

One difference remains: epiworld conditions on at most one transmission to a cell per day, so k
infectious neighbours infect with probability kp / (1 - p + kp), a little under 1 - (1 - p)^k.
"""

from contextlib import suppress
from functools import cache

import epiworldpy as epiworld
import numpy as np
from epiworldpy import UpdateFun

import process_pool
from workload import Params, Seed


class Extinct(Exception):
    """Ends a run early: epiworld would otherwise run for all the requested days."""


def stop_if_extinct(model: epiworld.Model) -> None:
    if not any(model.get_db().get_today_total()["counts"][1:-1]):
        raise Extinct


@cache
def build(height: int, width: int, infectious: int, initial: int) -> epiworld.Model:
    model = epiworld.Model()
    model.add_param(0.0, "p_infect")
    model.add_param(1.0, "always")
    model.add_state("Susceptible", UpdateFun.susceptible())
    for day in range(1, infectious):
        model.add_state(f"Infectious {day}", UpdateFun.rate(["always"], [day + 1]))
    model.add_state(f"Infectious {infectious}", UpdateFun.default_update_exposed())
    recovered = model.add_state("Recovered")
    virus = epiworld.Virus("virus", initial, False, prob_infecting=0.0, prob_recovery=1.0, prob_death=0.0)
    virus.set_prob_infecting("p_infect")
    virus.set_state(1, recovered, recovered)
    model.add_virus(virus)
    cells = np.arange(height * width).reshape(height, width)
    targets = [np.roll(cells, shift, (0, 1)) for shift in ((0, 1), (1, -1), (1, 0), (1, 1))]
    model.agents_from_edgelist(cells.ravel().tolist() * 4, np.ravel(targets).tolist(), cells.size, False)
    model.add_globalevent(stop_if_extinct)
    model.verbose_off()
    return model


def run(p: Params, seed: Seed, max_steps: int) -> tuple[int, int]:
    if p["immune_steps"] != float("inf"):
        raise SystemExit("the epiworld peer does not implement immune_steps")
    model = build(p["height"], p["width"], p["infectious_steps"], p["initial_infected"])
    model.set_param("p_infect", p["p_infect"])
    with suppress(Extinct):
        model.run(max_steps, int(np.random.default_rng(seed).integers(1 << 31)))
    return model.today(), int(sum(model.get_db().get_today_total()["counts"][1:]))


if __name__ == "__main__":
    process_pool.main(run)
