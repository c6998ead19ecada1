"""The tables open in other programs, which all read the values that epigrid itself prints as CSV."""

import os
import re
import subprocess

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from support import BINARY, ROOT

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
    subprocess.run([BINARY, *args], cwd=folder, check=True, capture_output=True)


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


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    """For every kind of table: a file, a column and the value to filter it by, and a column to sort the rest by."""
    folder = tmp_path_factory.mktemp("tables")
    (folder / "sweep.toml").write_text(
        "model = 'sir'\nreplicas = 3\nmax_steps = 30\nparams.size = 9\noutput.series = true\n"
        "design = { kind = 'saltelli', samples = 4 }\n[sweep]\np_infect = { from = 0, to = 1 }\n"
        "boundary = ['closed', 'torus']"
    )
    epigrid(folder, "run", "sweep.toml", "--out", "r")
    epigrid(folder, "compare", "r", "--baseline", "boundary=closed")
    (folder / "long.toml").write_text(f"model = 'sir'\n{EXPERIMENTS['long']}")
    epigrid(folder, "run", "long.toml", "--out", "long")
    small = [f"--set={setting}" for setting in ("size=16", "particles=10", "max_runs=60")]
    epigrid(folder, "calibrate", ROOT / "experiments" / "calibrate.toml", *small, "--out", "fit")
    first_step = pl.read_parquet(folder / "fit" / "fit.parquet")["step"][0]
    weight = pl.read_parquet(folder / "fit" / "posterior.parquet")["weight"][0]
    found = [
        ("r/runs.parquet", "point", 3, "replica"),
        ("r/summary.parquet", "boundary", "torus", "point"),
        ("r/series/part-00000.parquet", "boundary", "torus", "step"),
        ("r/curves.parquet", "point", 3, "step"),
        ("r/sensitivity.parquet", "output", "attack_rate", "boundary"),
        ("r/effects.parquet", "output", "steps", "point"),
        ("long/runs.parquet", "start", "center", "density"),
        ("long/summary.parquet", "density", 0.5, "start"),
        ("fit/posterior.parquet", "weight", weight, "weight"),
        ("fit/fit.parquet", "step", first_step, "step"),
        ("fit/generations.parquet", "generation", 1, "runs"),
    ]
    return [(folder / name, *rest) for name, *rest in found]


def assert_answers(found, path, key, value, order):
    """Checks that `found` has exactly the table's rows that pass the filter, in descending order."""
    whole = pl.from_arrow(pq.read_table(path))
    expected = whole.filter(pl.col(key) == value)
    assert 0 < expected.height < whole.height
    assert found[order].is_sorted(descending=True)
    assert_frame_equal(found.cast(whole.schema), expected, check_row_order=False, check_exact=True)


def test_every_table_filters_and_sorts_in_python(queries):
    for query in queries:
        path, key, value, order = query
        assert not any(pa.types.is_string_view(kind) for kind in pq.read_schema(path).types)
        filters = [(key, "=", value)]
        sql = f"select * from '{path}' where {key} = '{value}' order by {order} desc"
        for found in (
            pl.from_arrow(pq.read_table(path, filters=filters).sort_by([(order, "descending")])),
            pl.from_pandas(pd.read_parquet(path, filters=filters).sort_values(order, ascending=False)),
            duckdb.sql(sql).pl(),
            pl.scan_parquet(path).filter(pl.col(key) == value).sort(order, descending=True).collect(),
        ):
            assert_answers(found, *query)


def test_every_table_filters_and_sorts_in_r(queries):
    rscript = os.environ.get("RSCRIPT", ROOT / "target" / "r" / "bin" / "Rscript")
    arguments = [str(part) for query in queries for part in query]
    subprocess.run([rscript, ROOT / "tests" / "read_tables.R", *arguments], check=True)
    for query in queries:
        for reader in ("arrow", "dataset", "nanoparquet"):
            assert_answers(pl.read_csv(f"{query[0]}.{reader}.csv", schema=pl.read_parquet_schema(query[0])), *query)


def test_a_design_is_read_from_parquet_by_its_types(tmp_path):
    points = {
        "p_infect": pa.array([0.1, 0.25], pa.float32()),
        "size": pa.array([1234, 8], pa.uint16()),
        "infectious_steps": pa.array([1.0, 2.0]),
        "boundary": pa.array(["torus", "closed"]).dictionary_encode(),
    }
    (tmp_path / "e.toml").write_text("model = 'sir'\nmax_steps = 1\ndesign = { kind = 'table', file = 'p.parquet' }")
    pq.write_table(pa.table(points), tmp_path / "p.parquet", row_group_size=1, compression="zstd")
    epigrid(tmp_path, "run", "e.toml", "--out", "r")
    runs = pl.read_parquet(tmp_path / "r" / "runs.parquet").select("p_infect", "width", "infectious_steps", "boundary")
    assert runs.rows() == [(0.1, 1234, 1, "torus"), (0.25, 8, 2, "closed")]

    for column, message in [
        ([0.1, None], "no value for `p_infect`\n --> p.parquet, row 2"),
        ([0.1, 1.234], "not 1.234\n --> p.parquet, row 2"),
        ([[0.1], [0.2]], "List>"),
    ]:
        pq.write_table(pa.table(points | {"p_infect": column}), tmp_path / "p.parquet")
        with pytest.raises(subprocess.CalledProcessError) as refusal:
            epigrid(tmp_path, "run", "e.toml", "--dry-run")
        assert message in refusal.value.stderr.decode()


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
