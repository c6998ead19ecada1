"""What the manual, the docstrings and the stubs say of the package is true."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

from dask.distributed import LocalCluster

import epigrid
from support import ROOT, SWEEP_FILE


def run_examples(page):
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL), {}
    assert examples
    for example in examples:
        exec(example, names)
    return names


def test_the_python_pages_examples_run():
    assert run_examples("python.md")["on_dask"].complete


def test_the_cluster_pages_example_runs():
    Path("sweep.toml").write_text(SWEEP_FILE)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"scheduler_file": "scheduler.json"}}
    with LocalCluster(n_workers=1, **options):
        assert run_examples("cluster.md")["results"].runs_new == 36


def test_the_docstrings_examples_run():
    for documented in (epigrid, epigrid.Simulation):
        example = doctest.DocTestParser().get_doctest(documented.__doc__, {"epigrid": epigrid}, "", None, 0)
        assert example.examples and doctest.DocTestRunner().run(example).failed == 0


def test_every_public_name_has_a_docstring():
    public = [getattr(module, name) for module in (epigrid, epigrid.town) for name in module.__all__]
    members = [
        value for owner in public if inspect.isclass(owner) for name, value in vars(owner).items() if name[0] != "_"
    ]
    assert [thing for thing in public + members if not thing.__doc__] == []


def test_the_stubs_match_the_native_module():
    Path("mypy.ini").write_text("[mypy]\nfollow_imports = silent\nignore_missing_imports = True")
    subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file=mypy.ini", "epigrid._native"], check=True
    )


def test_the_package_under_test_is_the_installed_wheel():
    assert not Path(epigrid.__file__).is_relative_to(ROOT)
    assert Path(epigrid.__file__).with_name("py.typed").exists()
