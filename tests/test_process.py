"""How the package behaves within a process: Ctrl-C, other threads, forks, and the command."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import epigrid
from support import ROOT, SWEEP, SWEEP_FILE, TIMEOUT, assert_same, command, files_of, output_of, script

COMMAND = Path(sys.executable).parent / "epigrid"
ENDLESS = {"model": "sir", "replicas": 10**8, "params": {"size": 32, "p_infect": 0.2}}
CALIBRATION = str(ROOT / "experiments" / "calibrate.toml")
ENDEMIC = "size=512, p_import=0.01, immune_steps=3"


def wait_for_runs(folder, process):
    deadline = time.monotonic() + TIMEOUT
    while not list(Path(folder).glob(".epigrid/*.part")):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("executor", ["None", "ThreadPoolExecutor(2)"])
def test_ctrl_c_raises_and_the_folder_resumes(executor):
    process = script(f"""
        import epigrid
        from concurrent.futures import ThreadPoolExecutor
        try:
            epigrid.run({ENDLESS}, out="r", executor={executor})
        except KeyboardInterrupt as error:
            print(error.__notes__)
    """)
    wait_for_runs("r", process)
    process.send_signal(signal.SIGINT)
    assert "carries on" in output_of(process)

    before, partial = files_of("r"), epigrid.load("r")
    assert files_of("r") == before
    assert partial.runs.height > 0 and partial.runs.height + partial.runs_missing == ENDLESS["replicas"]
    assert_same(
        partial.runs.head(1), epigrid.run(ENDLESS, set={"replicas": partial.runs["replica"][0] + 1}).runs.tail(1)
    )

    again = script(f"import epigrid; epigrid.run({ENDLESS}, out='r')", stderr=subprocess.DEVNULL)
    while epigrid.load("r").runs_missing == partial.runs_missing:
        assert again.poll() is None
        time.sleep(0.2)
    again.kill()
    again.communicate()


@pytest.mark.parametrize(
    "call",
    [
        f"epigrid.Simulation('sir', {ENDEMIC}).step(10**9)",
        f"epigrid.evaluate('sir', dict(p_infect=0.1), max_steps=10**8, {ENDEMIC})",
        f"epigrid.run('sir', set=dict(max_steps=10**8, {ENDEMIC}))",
        f"epigrid.run('sir', set=dict(max_steps=10**8, {ENDEMIC}), executor=ThreadPoolExecutor(1))",
        f"epigrid.calibrate({CALIBRATION!r}, set={{'size': 1024, 'calibrate.max_runs': 10**7}}, out='r')",
    ],
)
def test_an_endless_call_lets_other_threads_run_and_can_be_interrupted(call, tmp_path):
    process = script(
        f"""
        import os, signal, threading, time, epigrid
        from concurrent.futures import ThreadPoolExecutor
        epigrid.Simulation, epigrid.evaluate, epigrid.run

        def interrupt_once_it_simulates():
            started = time.process_time()
            while time.process_time() < started + 0.5:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt_once_it_simulates).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted")
        """,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert output_of(process) == "interrupted\n"
    assert list(tmp_path.glob("epigrid-*")) == []


def test_everything_works_in_a_forked_process_and_in_its_own_forks():
    process = script(f"""
        import os, epigrid
        kept, sim = epigrid.run({SWEEP}), epigrid.Simulation("sir", size=1024, initial_infected=5000)

        def use():
            sim.step()
            fresh = epigrid.Simulation("town", size=1024)
            fresh.step(2)
            evaluated = epigrid.evaluate("sir", dict(p_infect=[0.1, 0.2]), size=9)
            results = epigrid.run({SWEEP})
            tables = [evaluated, results.runs, results.curves, epigrid.load(kept.path).summary]
            return fresh.stats, [(table.schema, table.rows()) for table in tables]

        expected = use()
        for generation in range(2):
            if child := os.fork():
                raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) or not kept.path.exists())
            assert use() == expected
        print("same")
    """)
    assert output_of(process) == "same\n"


def test_a_terminal_gets_a_bar():
    ours, theirs = pty.openpty()
    process = script(f"import epigrid; epigrid.run({ENDLESS}, out='r')", stderr=theirs)
    os.close(theirs)
    seen = b""
    try:
        while b"runs/s" not in seen:
            assert select.select([ours], [], [], TIMEOUT)[0]
            seen += os.read(ours, 1000)
    finally:
        process.kill()
        process.communicate()
        os.close(ours)
    assert b"Running" in seen


def test_a_sweep_imports_none_of_the_large_libraries():
    printed = output_of(script(f"import sys, epigrid; epigrid.run({SWEEP}); print(*sys.modules)"))
    assert not {"numpy", "polars", "matplotlib", "tqdm"} & set(printed.split())


@pytest.mark.parametrize("start", [[COMMAND], [sys.executable, "-m", "epigrid"]])
def test_the_wheel_has_the_command(start):
    Path("e.toml").write_text(SWEEP_FILE)
    command("run", "e.toml", "--out", "native")
    subprocess.run([*start, "run", "e.toml"], check=True, capture_output=True)
    assert Path("results/e/runs.parquet").read_bytes() == Path("native/runs.parquet").read_bytes()
    refused = subprocess.run([*start, "sim", "sri"], capture_output=True, text=True)
    assert (refused.returncode, refused.stderr) == (2, "error: there is no model `sri`; did you mean `sir`?\n")
    assert subprocess.check_output([*start, "--version"], text=True) == f"epigrid {epigrid.__version__}\n"


def test_ctrl_c_ends_the_wheels_command_without_a_traceback():
    Path("e.toml").write_text("model = 'sir'\nreplicas = 1e8")
    process = subprocess.Popen([COMMAND, "run", "e.toml", "--out", "r"], stderr=subprocess.PIPE, text=True)
    wait_for_runs("r", process)
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 130 and "Interrupted" in said and "Traceback" not in said


def test_the_wheels_slurm_script_starts_epigrid():
    Path("e.toml").write_text(SWEEP_FILE)
    job = subprocess.run([COMMAND, "slurm", "e.toml", "--shards", "2"], check=True, capture_output=True).stdout
    subprocess.run(["bash"], input=job, env=os.environ | {"SLURM_ARRAY_TASK_ID": "1"}, check=True, capture_output=True)
    assert epigrid.load("results/e/shard-1-of-2").runs.height == 18
