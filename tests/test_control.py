"""A control policy can be written as a Python loop over one simulation."""

import copy

import numpy as np
import pytest

import epigrid


def test_a_copy_is_independent_and_a_seed_changes_its_future():
    sim = epigrid.Simulation("sir", size=40, p_infect=0.1, initial_infected=9)
    sim.step(3)
    twins = [sim.copy(), copy.deepcopy(sim), sim.copy(seed=1), sim.copy(seed=1), sim.copy(seed=2)]
    for twin in twins:
        twin.step(10)
    assert sim.stats["step"] == 3
    sim.step(10)
    assert [np.array_equal(sim.grid, twin.grid) for twin in twins] == [True, True, False, False, False]
    assert np.array_equal(twins[2].grid, twins[3].grid) and not np.array_equal(twins[3].grid, twins[4].grid)


def test_a_firebreak_stops_the_outbreak():
    sim = epigrid.Simulation("sir", size=20, start="edge")
    sim.assign(np.indices((20, 20))[1] == 5, "vaccinated")
    sim.step(100)
    assert sim.outputs["total_infections"] == 100


@pytest.mark.parametrize(
    ("model", "mask", "state", "message"),
    [
        ("sir", np.ones((4, 4), bool), "recoverd", "did you mean `recovered`"),
        ("sir", np.ones((4, 5), bool), "recovered", "5 columns"),
        ("sir", np.full((4, 4), 0.5), "recovered", "True and False"),
        ("town", np.ones((4, 4), bool), "recovered", "cannot assign"),
    ],
)
def test_a_bad_assignment_is_refused(model, mask, state, message):
    with pytest.raises(epigrid.InputError, match=message):
        epigrid.Simulation(model, size=4).assign(mask, state)


def test_a_dict_takes_forcing_measures_and_an_array_as_a_region():
    region = np.zeros((10, 10))
    region[:3] = 7
    experiment = {
        "model": "sir",
        "params": {"size": 10, "initial_infected": 0, "p_import": 1e-12, "a": 2},
        "forcing": {"p_infect": "1 / (a * t)"},
        "measures": {"covered": "vaccinated / people"},
        "interventions": {"north": {"vaccinate": 1, "region": region}},
    }
    sim = epigrid.Simulation(experiment)
    sim.step(2)
    assert (sim.stats["covered"], sim.stats["p_infect.value"], sim.outputs["north.moved"]) == (0.3, 0.25, 30)
    sim.set(a=-1)
    with pytest.raises(epigrid.RunError, match="at step 3"):
        sim.step()
