"""`Simulation` and `epigrid.town` make the command's runs."""

import numpy as np
import polars as pl
import pytest

import epigrid
from epigrid.town import mapInit, virusMove
from support import FIRE, ROOT, SWEEP, command

LABELS = {0, 1, 2, 5, 6, 10, 20}


@pytest.mark.parametrize("model", ["sir", "town", "walkers", ROOT / "experiments" / "life.toml"])
def test_stats_are_those_of_the_sim_command(model):
    outputs = command("sim", model, "--seed", 7, "--max-steps", 25, "--csv", "steps.csv")
    sim = epigrid.Simulation(model, seed=7, max_steps=25)
    rows = [sim.stats]
    while sim.step():
        rows.append(sim.stats)
    assert rows == pl.read_csv("steps.csv").to_dicts()
    assert sim.ended and sim.run_seed == outputs["run_seed"]
    assert sim.outputs == {name: outputs[name] for name in sim.outputs}


def test_a_point_and_replica_name_a_run_of_the_sweep():
    sim = epigrid.Simulation(SWEEP, point=2, replica=5)
    assert not sim.step(10**30)
    assert sim.outputs.items() <= epigrid.run(SWEEP).runs.filter(point=2, replica=5).row(0, named=True).items()
    with pytest.warns(UserWarning, match="point 0 of 3"):
        epigrid.Simulation(SWEEP)


@pytest.mark.parametrize("model", ["sir", "town", FIRE])
def test_the_grid_holds_the_counts(model):
    sim = epigrid.Simulation(model, width=30, height=10)
    sim.step(2)
    assert sim.grid.shape == (10, 30)
    for state in sim.labels.keys() & sim.stats.keys():
        alike = [other for other, label in sim.labels.items() if label == sim.labels[state]]
        assert (sim.grid == sim.labels[state]).sum() == sum(sim.stats[other] for other in alike)


@pytest.mark.parametrize("model", ["sir", "town"])
def test_a_grid_can_start_another_run(model):
    sim = epigrid.Simulation(model, width=30, height=10)
    sim.step(6)
    assert np.array_equal(epigrid.Simulation(model, map=sim.grid).grid, sim.grid)


def test_set_changes_all_of_its_values_or_none():
    sim = epigrid.Simulation("sir", start="center")
    for bad, message in [({"width": 5}, "cannot change"), ({"p_imprt": 0}, "`p_import`"), ({"p_import": 2}, "not 2$")]:
        with pytest.raises(epigrid.InputError, match=message):
            sim.set(p_infect=0, **bad)
    sim.step()
    assert sim.stats["new_infections"] == 8
    sim.set(p_infect=np.float32(0))
    sim.step()
    assert sim.stats["new_infections"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p_infct": 1}, r"did you mean `p_infect`\?$"),
        ({"p_infct": None}, "did you mean"),
        ({"seed": -1}, "`seed`"),
        ({"point": 1}, "no point 1"),
        ({"replica": -1}, "no replica -1"),
        ({"size": 100_000}, "cells"),
    ],
)
def test_bad_values_are_named(options, message):
    with pytest.raises(epigrid.InputError, match=message):
        epigrid.Simulation("sir", **options)


def test_a_new_town_has_the_shares_that_were_asked_for():
    grid = mapInit(200, 300, p_w=0.2, p_m=0.1, p_h=0.5, p_v=0.3, p_ii=0.25, seed=1)
    people = 0.8 * 0.9 * 0.5
    shares = {1: 0.2, 2: 0.08, 10: people * 0.25, 6: people * 0.75 * 0.3, 5: people * 0.75 * 0.7, 20: 0}
    assert grid.shape == (200, 300)
    for label, share in shares.items():
        assert abs(np.mean(grid == label) - share) <= 4 * np.sqrt(share * (1 - share) / grid.size)


def test_a_seed_repeats_and_no_seed_does_not():
    grid = mapInit(40, 40, p_ii=0.3, seed=1)
    assert np.array_equal(grid, epigrid.Simulation("town", seed=1, size=40, p_ii=0.3).grid)
    assert not np.array_equal(mapInit(40, 40), mapInit(40, 40))
    assert np.array_equal(virusMove(grid, seed=2), virusMove(grid, seed=2))
    assert not np.array_equal(virusMove(grid), virusMove(grid))
    rng = np.random.default_rng(1)
    assert not np.array_equal(virusMove(grid, seed=rng), virusMove(grid, seed=rng))


def test_certain_steps_come_out_exactly():
    grid = np.array([[10, 5, 6], [1, 2, 20], [0, 5, 10]])
    assert np.array_equal(virusMove(grid, p_d=1), np.where(grid == 10, 20, grid))
    assert np.array_equal(virusMove(grid, p_d=0, p_r=1), np.where(grid == 10, 6, grid))
    assert np.array_equal(virusMove(grid, 0, 0, 1, 1e9), np.where(grid == 5, 10, grid))
    no_case = np.where(grid == 10, 5, grid)
    assert np.array_equal(virusMove(no_case, p_i=1), no_case)


def test_infection_falls_off_with_distance_as_the_rule_says():
    tile, copies = np.zeros((12, 12), int), 60
    tile[0, :3] = 10, 5, 5
    after = virusMove(np.tile(tile, (copies, copies)), p_d=0, p_r=0, p_i=0.8, d_e=1.5, seed=1)
    for distance in (1, 2):
        chance = 0.8 * np.exp(-(distance**2) / 1.5**2)
        assert abs(np.mean(after[::12, distance::12] == 10) - chance) < 4 * np.sqrt(chance * (1 - chance)) / copies


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "i4", "u8", "f8"])
def test_any_type_and_memory_order_gives_the_same_step(dtype):
    grid = mapInit(10, 30, p_ii=0.3, seed=1)
    expected = virusMove(grid, seed=2)
    assert set(expected.flat) <= LABELS and not np.array_equal(expected, grid)
    typed = grid.astype(dtype)
    for view in (np.asfortranarray(typed), np.repeat(typed, 2, 1)[:, ::2], typed[::-1].copy()[::-1]):
        view.flags.writeable = False
        after = virusMove(view, seed=2)
        assert after.dtype == dtype and np.array_equal(after, expected) and np.array_equal(view, grid)


@pytest.mark.parametrize("label", [3, -1, 261, 5.5])
def test_an_unknown_label_is_named(label):
    with pytest.raises(ValueError, match=f"^{label}, in row 1 and column 0"):
        virusMove([[5, 5], [label, 10]])


@pytest.mark.parametrize("grid", [[5, 5], [[5, 5], [5]], np.zeros((0, 3), int), [["h"]], np.zeros((2, 2, 2), int)])
def test_what_is_no_grid_is_refused(grid):
    with pytest.raises(epigrid.InputError, match="grid"):
        virusMove(grid)
