"""The tutorial can be followed word for word, and prints what it says."""

import os
import re
import subprocess
from pathlib import Path

import polars as pl

from support import BINARY, ROOT


def follow(name):
    """Follows a page, and returns how many of its blocks are output."""
    page = (ROOT / "docs" / name).read_text()
    Path("experiments").symlink_to(ROOT / "experiments")
    environment = os.environ | {"PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
    printed, outputs_seen = "", 0
    for block in re.finditer(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        language, text = block.groups()
        if language == "sh":
            printed = subprocess.check_output(["bash", "-ec", text], env=environment, text=True)
        elif language == "toml":
            Path(re.findall(r"Save this as `(.*?)`", page[: block.start()])[-1]).write_text(text)
        elif language == "python":
            exec(text, {})
        else:
            assert text in printed
            outputs_seen += 1
    return outputs_seen


def test_the_tutorial_prints_what_it_says():
    assert follow("tutorial.md") == 2
    assert all(Path("results", name, "report.html").exists() for name in ("first", "lockdown"))


def test_the_page_on_maps_leads_from_a_geotiff_to_a_map_of_risk():
    assert follow("risk-maps.md") == 1
    assert all(Path(name).exists() for name in ("results/flu/maps/point-1-risk.tif", "risk.png"))


def test_the_page_on_calibration_leads_from_a_csv_to_rt_and_two_scenarios():
    assert follow("calibration.md") == 2
    assert all(Path("results", name, "report.html").exists() for name in ("fit", "future"))
    rt = pl.read_parquet("results/fit/states.parquet").filter(name="rt", date="2025-02-10").row(0, named=True)
    assert rt["q05"] < 0.78 < rt["q95"] < 1.1
    series = pl.read_parquet("results/future/series/*.parquet")
    medians = series.group_by("date", "distancing.enabled").agg(pl.median("cases.expected"))
    free, distanced = (medians.filter(pl.col("distancing.enabled") == on).sort("date") for on in (False, True))
    gaps = free["cases.expected"] - distanced["cases.expected"]
    assert (gaps.filter(free["date"] <= "2025-03-16") == 0).all() and gaps[-1] > 0
