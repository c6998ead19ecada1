"""The tables open in other programs, which all read the values that epigrid itself prints as CSV."""

import re
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

ROOT = Path(__file__).parent.parent
EPIGRID = ROOT / "target" / "release" / "epigrid"

EXPERIMENTS = {
    # More than one row group, with nulls that come and go, and parameters in stretches both long and short.
    "long": "replicas = 9\nmax_steps = 3\nparams.size = 3\n[sweep]\nimmune_steps = [0, inf]\n"
    "start = ['edge', 'center']\ndensity = { from = 0, to = 1, count = 2001 }",
    "series": "replicas = 30\noutput.series = true\nparams.size = 20\nsweep.p_infect = [0.05, 0.2]\n"
    "interventions.halt = { start_step = 9, scale.p_infect = 0.5 }",
    "saltelli": "design = { kind = 'saltelli', samples = 16 }\nparams.size = 9\nsweep.p_infect = { from = 0, to = 1 }",
    "lone": "params.density = 0",
}


def epigrid(folder, *args):
    subprocess.run([EPIGRID, *args], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_reader_finds_the_same_values(name, tmp_path):
    (tmp_path / "e.toml").write_text(f"model = 'sir'\n{EXPERIMENTS[name]}")
    epigrid(tmp_path, "run", "e.toml", "--out", "r")
    epigrid(tmp_path, "export", "r", "--out", "csv", "--csv")
    paths = sorted((tmp_path / "r").rglob("*.parquet"))
    assert len(paths) >= 2
    for path in paths:
        table = pl.read_parquet(path)
        as_csv = tmp_path / "csv" / path.relative_to(tmp_path / "r").with_suffix(".csv")
        assert_frame_equal(table, pl.read_csv(as_csv, schema=table.schema), check_exact=True)
        assert_frame_equal(table, pl.from_arrow(pq.read_table(path)), check_exact=True)
        assert_frame_equal(table, duckdb.read_parquet(str(path)).pl(), check_exact=True)
        assert_frame_equal(table, pl.from_pandas(pd.read_parquet(path)).cast(table.schema), check_exact=True)

    # A filter is answered from each row group's statistics.
    runs = tmp_path / "r" / "runs.parquet"
    last = pl.read_parquet(runs)["point"].max()
    for condition in (f"point = {last}", "density <= 0", "attack_rate is null"):
        found = duckdb.sql(f"select count(*) from '{runs}' where {condition}").fetchall()[0][0]
        assert found == pl.read_parquet(runs).sql(f"select * from self where {condition}").height


def test_a_shard_without_runs_has_empty_tables(tmp_path):
    (tmp_path / "e.toml").write_text("model = 'sir'")
    for shard in range(2):
        epigrid(tmp_path, "run", "e.toml", "--out", "r", "--shard", f"{shard}/2")
    for read in (pl.read_parquet, pq.read_table, lambda path: duckdb.read_parquet(str(path))):
        assert sorted(len(read(path)) for path in tmp_path.glob("r/*/runs.parquet")) == [0, 1]


def test_the_readmes_first_steps_work(tmp_path, monkeypatch, capsys):
    epigrid(tmp_path, "run", ROOT / "experiments" / "threshold.toml", "--set", "replicas=2")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1])
    assert "attack_rate" in capsys.readouterr().out
