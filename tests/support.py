"""What the tests of the Python package share. They run against the installed wheel."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

from polars.testing import assert_frame_equal

ROOT = Path(__file__).parent.parent
BINARY = ROOT / "target" / "release" / "epigrid"
"""The command as Cargo builds it, independently of the package."""
TIMEOUT = 120
"""Seconds after which a process is assumed to hang."""

SWEEP = {
    "model": "sir",
    "seed": 3,
    "replicas": 12,
    "params": {"size": 16},
    "sweep": {"p_infect": [0.05, 0.1, 0.3]},
    "output": {"series": True},
}
SWEEP_FILE = (
    "model = 'sir'\nseed = 3\nreplicas = 12\nparams.size = 16\nsweep.p_infect = [0.05, 0.1, 0.3]\noutput.series = true"
)
FIRE = {
    "model": "custom",
    "params": {"size": 12, "spread": 0.4},
    "states": {"tree": {"color": "green"}, "fire": {"color": "red", "active": True, "initial_count": 2}, "ash": {}},
    "rules": [{"from": "tree", "to": "fire", "near": "fire", "p": "spread"}, {"from": "fire", "to": "ash"}],
}


def command(*args):
    return json.loads(subprocess.run([BINARY, *map(str, args), "--json"], check=True, capture_output=True).stdout)


def script(code, **options):
    """Starts Python on some code, with its output in a pipe."""
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(code)], stdout=subprocess.PIPE, text=True, **options)


def output_of(process):
    try:
        printed = process.communicate(timeout=TIMEOUT)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return printed


def assert_same(left, right):
    assert_frame_equal(left, right, check_exact=True)


def assert_same_tables(left, right):
    assert_same(left.runs, right.runs)
    assert_same(left.summary, right.summary)
    if right.series is not None:
        assert_same(left.curves, right.curves)
        assert_same(left.series.collect(), right.series.collect())


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
