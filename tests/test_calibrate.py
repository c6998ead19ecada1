"""`calibrate` gives what the command gives, and draws it."""

import pickle
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import epigrid
from support import ROOT, SWEEP, assert_same, command, files_of

FILE = ROOT / "experiments" / "calibrate.toml"
DATA = FILE.parent / "data" / "outbreak.csv"
QUICK = {"particles": 40, "max_runs": 300}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def experiment(**changes):
    whole = tomllib.loads(FILE.read_text())
    return whole | {"calibrate": whole["calibrate"] | QUICK | {"data": DATA} | changes}


def test_a_file_a_dict_and_the_command_give_the_same_tables():
    command("calibrate", FILE, "--out", "r", *(f"--set=calibrate.{key}={value}" for key, value in QUICK.items()))
    before = files_of("r")
    for found in (
        epigrid.load("r"),
        epigrid.calibrate(FILE, set={f"calibrate.{key}": value for key, value in QUICK.items()}),
        epigrid.calibrate(experiment(), threads=1),
        epigrid.calibrate(experiment(data=pd.read_csv(DATA, comment="#", parse_dates=["date"]))),
        pickle.loads(pickle.dumps(epigrid.calibrate(experiment()))),
    ):
        for table in ("posterior", "fit", "generations"):
            assert_same(getattr(found, table), pl.read_parquet(f"r/{table}.parquet"))
    assert files_of("r") == before


def test_the_plot_shows_the_data_and_each_posterior():
    found = epigrid.calibrate(experiment())
    figure = found.plot()
    figure.canvas.draw()
    fit, *posteriors = figure.axes
    median, fitted, held_out = fit.lines
    assert np.array_equal(median.get_ydata(), found.fit["q50"])
    assert np.array_equal(held_out.get_ydata(), found.fit.filter("held_out")["observed"])
    assert np.nansum(fitted.get_ydata()) + sum(held_out.get_ydata()) == found.fit["observed"].sum()
    assert [ax.get_xlabel() for ax in posteriors] == found.posterior.columns[:-1]
    for ax in posteriors:
        assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)


def test_the_report_is_the_commands():
    page = epigrid.calibrate(experiment(), out="r").report().read_text()
    command("report", "r")
    assert Path("r/report.html").read_text() == page


def test_a_model_that_cannot_fit_says_so():
    with pytest.warns(UserWarning) as caught:
        found = epigrid.calibrate(experiment(scale=0.01))
    assert tuple(str(warning.message) for warning in caught) == found.warnings
    assert "far_contacts = " in repr(found) and f"warning: {found.warnings[0]}" in repr(found)


def test_a_posterior_gives_scenarios():
    found = epigrid.calibrate(experiment())
    design = {"kind": "posterior", "file": found.path / "posterior.parquet", "samples": 5}
    runs = epigrid.run(experiment() | {"design": design, "max_steps": 5}).runs
    assert runs.height == 5 and set(runs["far_contacts"]) <= set(found.posterior["far_contacts"])


def test_a_sweep_and_a_calibration_are_not_mistaken_for_each_other():
    with pytest.raises(epigrid.InputError, match=r"epigrid\.calibrate"):
        epigrid.run(experiment())
    with pytest.raises(epigrid.InputError, match="calibrate"):
        epigrid.calibrate(SWEEP)


def test_a_frames_fractions_and_its_index_of_dates_are_read_as_they_are():
    counts = pd.DataFrame({"n": [1.234, 2.345]}, pd.date_range("2020-03-01", periods=2, name="day"))
    table = {"data": counts, "date": "day", "count": "n", "priors": {"p_infect": {"from": 0, "to": 1}}}
    found = epigrid.calibrate({"model": "sir", "params": {"size": 8}, "calibrate": table | QUICK})
    assert found.fit["observed"].to_list() == [1.234, 2.345]
