"""`run`, `load` and `compare` give what the command gives."""

import datetime
import gc
import pickle
import re
import shutil
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import epigrid
from support import FIRE, SWEEP, SWEEP_FILE, assert_same, assert_same_tables, command, files_of


def test_a_file_a_dict_and_the_command_give_the_same_tables():
    Path("sweep.toml").write_text(SWEEP_FILE)
    command("run", "sweep.toml", "--out", "command")
    from_file = epigrid.run("sweep.toml", threads=1)
    assert from_file.path == Path("results/sweep").absolute()
    assert_same(from_file.runs, pl.read_parquet("command/runs.parquet"))
    assert_same(from_file.series.collect(), pl.read_parquet("command/series/*.parquet"))
    assert_same_tables(epigrid.run(SWEEP, backend="reference"), from_file)
    assert_same_tables(epigrid.load("command"), from_file)


def test_a_folder_is_extended_and_earlier_results_stay_as_they_were():
    first = epigrid.run(SWEEP, out="r")
    more = epigrid.run(SWEEP, out="r", set={"replicas": 15})
    assert (first.runs_new, more.runs_new) == (36, 9)
    assert (first.runs.height, more.runs.height) == (36, 45)
    with pytest.raises(epigrid.InputError, match="another experiment.*force=True"):
        epigrid.run(SWEEP | {"seed": 4}, out="r")
    assert epigrid.run(SWEEP | {"seed": 4}, out="r", force=True).runs_new == 36


@pytest.mark.parametrize(
    "values",
    [
        (0.1, 0.5),
        np.array([0.1, 0.5]),
        np.array([0.1, 0.5], np.float32),
        [np.float32(0.1), np.array(0.5)],
        [Decimal("0.1"), "0.5"],
        pd.Series([0.1, 0.5], dtype="float32"),
        pl.Series([0.1, 0.5], dtype=pl.Float32),
        (tenths / 10 for tenths in (1, 5)),
        {"from": np.float64(0.1), "to": 0.5, "count": np.uint8(2)},
    ],
)
def test_any_kind_of_list_is_a_list(values):
    runs = epigrid.run({"model": "sir", "params": {"size": np.int16(5)}, "sweep": {"p_infect": values}}).runs
    assert runs["p_infect"].to_list() == [0.1, 0.5]


def test_ranges_flags_words_and_infinity_are_read():
    sweep = {"latent_steps": range(2), "immune_steps": [np.inf], "boundary": np.array(["torus"])}
    results = epigrid.run({"model": "sir", "paired": np.True_, "params": {"size": 5}, "sweep": sweep})
    assert results.runs.select(*sweep).rows() == [(0, np.inf, "torus"), (1, np.inf, "torus")]
    assert results.runs["run_seed"].n_unique() == 1


@pytest.mark.parametrize("day", [datetime.date(2020, 4, 15), np.datetime64("2020-04-15"), pd.Timestamp("2020-04-15")])
def test_a_date_reaches_the_reader_as_a_date(day):
    with pytest.raises(epigrid.InputError, match='not "2020-04-15"'):
        epigrid.run({"model": "sir", "seed": day})


def test_a_map_may_be_a_path_an_array_or_a_saved_array():
    Path("m.txt").write_text("hhw\niM.\n")
    labels = np.array([[5, 5, 1], [10, 2, 0]])
    np.save("m.npy", np.asfortranarray(labels.astype(">i2")))
    maps = [Path("m.txt"), labels, labels.tolist(), labels.astype(float), "m.npy"]
    runs = [epigrid.run({"model": "town", "replicas": 5, "params": {"map": map}}).runs.drop("map") for map in maps]
    for other in runs[1:]:
        assert_same(other, runs[0])


def test_arrays_can_be_swept_and_their_folder_runs_again():
    experiment = {"model": "sir", "sweep": {"density_map": [np.ones((3, 4)), np.eye(5, dtype=np.float32)]}}
    assert epigrid.run(experiment, out="r").runs["people"].to_list() == [12, 5]
    assert command("run", "r/experiment.toml", "--out", "r")["runs_new"] == 0


def test_a_design_may_be_a_frame():
    points = pl.DataFrame({"p_infect": [0.3, 1e-7], "size": [4, 6]})
    runs = epigrid.run({"model": "sir", "design": {"kind": "table", "file": points}}).runs
    assert runs.select("p_infect", "width").rows() == points.rows()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"params": {"p_infct": 1}}, "did you mean `p_infect`?\n --> experiment['params']['p_infct']"),
        ({"sweep": {"p_infect": [0.5, 2]}}, "from 0 to 1, not 2\n --> experiment['sweep']['p_infect']"),
        ({"replica": 3}, "did you mean `replicas`?\n --> experiment['replica']"),
        (FIRE | {"sweep": {}, "rules": [FIRE["rules"][0], {"from": "fire", "to": "ahs"}]}, "['rules'][1]['to']"),
        ({"sweep": {"size": [9, 2, 8]}, "params": {"boundary": "torus"}}, "\n --> experiment['sweep']['size']"),
        ({"seed": None}, "`seed` cannot be None"),
        ({"sweep": {"p_infect": {0.1, 0.2}}}, "`p_infect` cannot be a value of type set"),
        ({"params": {"p_infect": np.nan}}, "not NaN"),
        ({"params": {"map": np.array([[0, 77]])}}, "77, in row 0 and column 1, is no label of `sir`"),
        ({"params": {"density_map": np.array([[0.5], [-1]])}}, "-1, in row 1 and column 0, is not a number from 0"),
        ({"model": 'x"\n[y]'}, "there is no model"),
    ],
)
def test_an_error_in_a_dict_is_named_and_nothing_is_written(change, message):
    with pytest.raises(epigrid.InputError, match=re.escape(message)):
        epigrid.run(SWEEP | change, out="r")
    assert not Path("r").exists()


def test_an_error_in_a_file_is_shown_with_its_line():
    Path("e.toml").write_text("model = 'sir'\n[params]\np_infect = 7")
    with pytest.raises(ValueError, match=r"e\.toml:3"):
        epigrid.run("e.toml")


def test_bad_arguments_are_errors():
    with pytest.raises(TypeError, match="thread"):
        epigrid.run(SWEEP, thread=2)
    with pytest.raises(TypeError, match="executor"):
        epigrid.run(SWEEP, executor=4)
    for bad in ({"threads": 0}, {"backend": "gpu"}, {"memory": "1K"}, {"set": {"replicaz": 1}}):
        with pytest.raises(epigrid.InputError):
            epigrid.run(SWEEP, **bad)
    with pytest.raises(epigrid.InputError, match="is not a folder"):
        epigrid.load("nowhere")
    Path("file").touch()
    with pytest.raises(epigrid.FolderError, match="file"):
        epigrid.run(SWEEP, out="file/r")


@pytest.mark.parametrize("largest_copy", [0, 1 << 30])
def test_frames_outlive_their_temporary_folder(largest_copy, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("epigrid._tables._LARGEST_COPY", largest_copy)
    results = epigrid.run(SWEEP)
    series, runs, copy = results.series, results.runs, pickle.loads(pickle.dumps(results))
    del results
    gc.collect()
    assert list(tmp_path.iterdir()) == []
    assert series.collect().height == runs["steps"].sum() + runs.height
    assert_same(copy.runs, runs)


def test_a_damaged_folder_loads_with_a_warning_and_is_left_alone():
    whole = epigrid.run(SWEEP, out="r")
    Path("r/runs.parquet").write_text("lost")
    shutil.rmtree("r/series")
    before = files_of("r")
    with pytest.warns(UserWarning, match="runs.parquet"):
        assert_same_tables(epigrid.load("r"), whole)
    assert files_of("r") == before


def test_the_repr_tells_what_there_is_and_what_was_cut_short():
    results = epigrid.run(SWEEP | {"max_steps": 2, "output": {}})
    assert "sir: 36 runs, for 3 points over p_infect" in repr(results)
    assert "max_steps = 2 cut short 36 runs" in repr(results)
    assert (results.curves, results.series, results.sensitivity) == (None, None, None)


def test_compare_gives_the_commands_effects():
    halt = {"interventions": {"halt": {"start_step": 2, "scale": {"p_infect": 0}}}}
    results = epigrid.run(SWEEP | halt | {"sweep": {"halt.enabled": [False, True]}}, out="r")
    command("compare", "r", "--baseline", "halt.enabled=false")
    expected = pl.read_parquet("r/effects.parquet")
    Path("r/effects.parquet").unlink()
    assert_same(epigrid.compare(results, {"halt.enabled": False}), expected)
    assert_same(epigrid.compare("r", baseline="halt.enabled=false"), expected)
    with pytest.raises(epigrid.InputError, match="not swept"):
        epigrid.compare(results, "p_infect=1")


def test_the_report_is_the_commands():
    results = epigrid.run(SWEEP, out="r")
    command("report", "r")
    assert results.report("own.html").read_text() == Path("r/report.html").read_text()


def test_a_bar_is_drawn_when_asked_for_and_never_into_a_pipe(capsys):
    epigrid.run(SWEEP)
    assert capsys.readouterr().err == ""
    epigrid.run(SWEEP, progress=True)
    assert "/36" in capsys.readouterr().err


def test_a_design_that_repeats_its_values_warns():
    design = {"kind": "table", "file": pl.DataFrame({"size": [4, 5, 4]})}
    with pytest.warns(UserWarning, match="in 1 of its 3 rows"):
        epigrid.run({"model": "sir", "design": design})
