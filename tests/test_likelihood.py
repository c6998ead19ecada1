"""Fits with a likelihood from Python: executors, plots, `log_likelihood`, and counts from other programs' files."""

import datetime
import decimal
import math
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
import polars as pl
import pytest

import epigrid
from support import assert_same, command

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DATES = [datetime.date(2024, 3, 1) + datetime.timedelta(day) for day in range(8)]
CASES = [3, 5, 4, 9, 12, 10, 17, 21]


def experiment(**observe):
    return {
        "model": "landscape",
        "params": {"width": 1, "height": 1, "hosts": 5000},
        "states": {"well": {}, "ill": {"active": True, "initial_count": 20}, "over": {}},
        "rules": [
            {"from": "well", "to": "ill", "near": "ill", "rate": "beta"},
            {"from": "ill", "to": "over", "p": 0.2},
        ],
        "measures": {"rt": "5 * beta * well / people"},
        "calibrate": {
            "data": pl.DataFrame({"date": DATES, "cases": CASES}),
            "date": "date",
            "offset": 1,
            "particles": 50,
            "observe": [{"count": "cases", "scale": 0.4} | observe],
            "priors": {"beta": {"from": 0.1, "to": 1}},
        },
    }


def test_an_executor_gives_the_same_fit_by_either_method():
    abc = experiment()
    abc["calibrate"] |= abc["calibrate"].pop("observe")[0] | {"max_runs": 600}
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        for each in (experiment(), abc):
            here, there = epigrid.calibrate(each), epigrid.calibrate(each, executor=pool)
            for table in ("posterior", "fit", "generations"):
                assert_same(getattr(here, table), getattr(there, table))
            assert here.log_evidence == there.log_evidence


def test_the_plot_has_the_series_the_states_and_the_posterior():
    found = epigrid.calibrate(experiment(weekday=True), out="fit")
    assert_same(found.states, pl.read_parquet("fit/states.parquet"))
    assert found.histories.height == 50 and found.verdict in repr(found)
    panels = found.plot().axes
    assert [ax.get_ylabel() for ax in panels[:2]] == ["cases", "rt"]
    assert [ax.get_xlabel() for ax in panels[-2:]] == ["beta", "cases.dispersion"]
    assert panels[0].get_title(loc="left") == "The model fits the data."


@pytest.mark.parametrize(
    ("noise", "log_density"),
    [
        ({"noise": "poisson"}, lambda count: count * math.log(7) - 7 - math.lgamma(count + 1)),
        ({"dispersion": 1}, lambda count: count * math.log(7 / 8) - math.log(8)),
        ({"noise": "normal", "sd": 2}, lambda count: -(((count - 7) / 2) ** 2) / 2 - math.log(8 * math.pi) / 2),
    ],
)
def test_without_infections_the_likelihood_is_that_of_the_background(noise, log_density):
    found = epigrid.log_likelihood(experiment(background=7, **noise), {"beta": [0.0, 0.5]}, filter_particles=20)
    assert found.columns == ["beta", "log_likelihood"]
    assert found["log_likelihood"][0] == pytest.approx(sum(map(log_density, CASES)), abs=1e-9)
    assert found["log_likelihood"][1] != found["log_likelihood"][0]


def test_an_estimate_depends_on_the_seed_and_not_on_the_threads():
    points = pd.DataFrame({"beta": [0.3, 0.4], "cases.dispersion": [10.0, 20.0]})
    one, same, other = (
        epigrid.log_likelihood(experiment(), points, 100, seed, threads=threads)
        for seed, threads in [(0, 1), (0, 2), (1, 2)]
    )
    assert_same(one, same)
    assert (one["log_likelihood"] != other["log_likelihood"]).all()
    with pytest.raises(epigrid.InputError, match="dispersion"):
        epigrid.log_likelihood(experiment(), points[["beta"]])


def frame(dates=DATES, cases=CASES):
    return pd.DataFrame({"date": dates, "cases": cases})


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("d.xlsx", lambda path: frame().to_excel(path, index=False)),
        ("d.xlsx", lambda path: frame(pd.to_datetime(DATES)).to_excel(path, startrow=2)),
        ("d.parquet", lambda path: frame().astype({"cases": "uint8"}).to_parquet(path)),
        ("d.parquet", lambda path: frame(cases=[decimal.Decimal(f"{count}.00") for count in CASES]).to_parquet(path)),
        ("d.parquet", lambda path: frame(pd.to_datetime(DATES)).set_index("date").to_parquet(path)),
        ("d.parquet", lambda path: frame(pd.to_datetime(DATES).tz_localize("Asia/Tokyo")).to_parquet(path)),
    ],
)
def test_counts_are_read_from_workbooks_and_parquet(name, write):
    write(name)
    with open("e.toml", "w") as file:
        file.write(f"model = 'sir'\n[calibrate]\ndata = '{name}'\ndate = 'date'\ncount = 'cases'\n")
        file.write("priors.p_infect = { from = 0, to = 1 }")
    (series,) = command("calibrate", "e.toml", "--dry-run")["series"]
    read = [series[key] for key in ("observations", "total", "first_date", "last_date")]
    assert read == [8, sum(CASES), "2024-03-01", "2024-03-08"]
