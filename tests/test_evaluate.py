"""`evaluate` gives the runs that a sweep would."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import epigrid
from support import FIRE, SWEEP, SWEEP_FILE, assert_same

PROBABILITIES = SWEEP["sweep"]["p_infect"]


@pytest.mark.parametrize(
    "points",
    [
        pl.DataFrame({"p_infect": PROBABILITIES}),
        pl.LazyFrame({"p_infect": PROBABILITIES}, {"p_infect": pl.Float32}),
        pd.DataFrame({"p_infect": PROBABILITIES}, index=[7, 2, 4]),
        {"p_infect": np.array(PROBABILITIES), "boundary": "closed"},
        [{"p_infect": chance} for chance in PROBABILITIES],
        np.array([(chance,) for chance in PROBABILITIES], [("p_infect", "f8")]),
    ],
)
def test_any_kind_of_points_gives_the_sweeps_table(points):
    assert_same(epigrid.evaluate("sir", points, replicas=12, seed=3, size=16), epigrid.run(SWEEP).runs)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("experiment", "key", "values"),
    [
        ({"model": "town", "params": {"size": 12, "p_i": 0.9}}, "p_i", [0.1, 1 / 3]),
        ({"model": "walkers", "max_steps": 20, "params": {"size": 12}}, "people", [30, 60]),
        (FIRE, "spread", [1e-9, 0.7]),
        (
            SWEEP | {"sweep": {}, "interventions": {"halt": {"start_step": 2, "vaccinate": 1}}},
            "halt.enabled",
            [False, True],
        ),
    ],
)
def test_columns_replace_the_values_of_an_experiment(experiment, key, values):
    swept = epigrid.run(experiment, set={key: values}).runs
    assert_same(epigrid.evaluate(experiment, {key: values}), swept)
    with ThreadPoolExecutor(2) as pool:
        assert_same(epigrid.evaluate(experiment, {key: values}, executor=pool), swept)


def test_rows_keep_their_order_and_may_repeat():
    Path("e.toml").write_text(SWEEP_FILE)
    runs = epigrid.evaluate("e.toml", {"p_infect": [0.3, 0.05, 0.3]}, replicas=2)
    assert runs.select("point", "replica").rows() == [(point, replica) for point in range(3) for replica in range(2)]
    assert runs["p_infect"].to_list() == [0.3, 0.3, 0.05, 0.05, 0.3, 0.3]
    assert_same(runs.filter(point=0).drop("point"), runs.filter(point=2).drop("point"))


def test_every_float_arrives_to_the_bit():
    chances = np.random.default_rng(1).random(500) ** 20
    assert epigrid.evaluate("sir", {"p_infect": chances}, size=1)["p_infect"].to_list() == chances.tolist()


def test_a_row_may_have_a_map():
    runs = epigrid.evaluate("sir", [{"density_map": np.ones((2, side))} for side in (3, 5)])
    assert runs["people"].to_list() == [6, 10]


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ({"p_infect": [0.1, 0.2, 7]}, {}, "not 7\n --> row 2 of the points"),
        ({"latent_steps": [1.5]}, {}, "must be a whole number"),
        ({"p_infct": [0.1]}, {}, "did you mean `p_infect`"),
        ({"p_infect": [0.1]}, {"replica": 2}, "did you mean `replicas`"),
        ({"p_infect": [0.1]}, {"p_infect": 0.2}, "given twice"),
        ({"p_infect": [0.1]}, {"density": [0.2, 0.3]}, "sweeps `density` too"),
        (pl.DataFrame({"p_infect": [0.1, None]}), {}, "`p_infect` has no value\n --> row 1"),
        ([{"p_infect": 0.1}, {"density": 0.5}], {}, "`p_infect` has no value\n --> row 1"),
        ({"p_infect": [0.1], "density": [0.2, 0.3]}, {}, "a length of 1"),
        (pd.DataFrame([[0.1, 0.2]], columns=["density", "density"]), {}, "given twice"),
        ([], {}, "empty"),
        ({"p_infect": 0.1}, {"replicas": 10**8}, "too much for `evaluate`"),
        ({"p_infect": 0.1}, {"replicas": {"max": 50, "of": "steps", "within": 1}}, "fixed number"),
    ],
)
def test_bad_points_are_named(points, options, message):
    with pytest.raises(epigrid.InputError, match=re.escape(message)):
        epigrid.evaluate("sir", points, **options)


def test_an_array_without_names_is_refused():
    with pytest.raises(TypeError, match="needs names"):
        epigrid.evaluate("sir", np.zeros((2, 2)))


def test_a_named_index_is_a_column_and_a_series_a_row_or_a_column():
    frame = pd.DataFrame({"p_infect": [0.3, 0.1], "infectious_steps": [2, 3]})
    runs, indexed = epigrid.evaluate("sir", frame, size=8), frame.set_index("infectious_steps")
    assert_same(epigrid.evaluate("sir", indexed, size=8), runs)
    assert_same(
        epigrid.run({"model": "sir", "params": {"size": 8}, "design": {"kind": "table", "file": indexed}}).runs, runs
    )
    assert_same(epigrid.evaluate("sir", frame.iloc[0], size=8), runs.head(1))
    for column in (frame["p_infect"], pl.Series("p_infect", [0.3, 0.1])):
        assert epigrid.evaluate("sir", column, size=8)["p_infect"].to_list() == [0.3, 0.1]


def test_a_map_among_the_points_is_found_from_where_the_caller_is():
    Path("d").mkdir()
    Path("d/e.toml").write_text("model = 'town'")
    Path("d/m.txt").write_text("hih")
    assert epigrid.evaluate("d/e.toml", {"map": ["d/m.txt"]})["people"].to_list() == [3]


def test_values_beyond_the_limits_name_them():
    with pytest.raises(epigrid.InputError, match="10,000,000 points"):
        epigrid.evaluate("sir", {"infectious_steps": range(1, 10**12)})
    with pytest.raises(epigrid.InputError, match=f"from 0 to {2**63 - 1}"):
        epigrid.evaluate("sir", {"p_infect": 0.1}, seed=2**64 - 1)


def test_a_series_that_evaluate_cannot_return_brings_a_warning():
    experiment = {"model": "sir", "params": {"size": 8}}
    with pytest.warns(UserWarning, match="ignores `output.series`"):
        runs = epigrid.evaluate(experiment | {"output": {"series": True}}, {"p_infect": [0.2]})
    assert runs.equals(epigrid.evaluate(experiment, {"p_infect": [0.2]}))


def test_a_doubtful_model_warns_in_evaluate_and_in_a_simulation():
    experiment = {
        "model": "custom",
        "max_steps": 2,
        "states": {"s": {}, "i": {"active": True, "initial_count": 1}},
        "rules": [{"from": "s", "to": "i", "near": "i", "far": 0.1}],
    }
    with pytest.warns(UserWarning, match="has `far` and no `p`") as caught:
        epigrid.evaluate(experiment, {"size": [8, 8]})
        epigrid.Simulation(experiment)
    assert [warning.filename for warning in caught] == [__file__] * 2
