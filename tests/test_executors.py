"""Runs that are made through an executor equal a local run's, whatever happens to the workers."""

import json
import multiprocessing
import os
import re
import signal
import threading
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from dask.distributed import Client, LocalCluster

import epigrid
from support import FIRE, SWEEP, TIMEOUT, assert_same_tables, files_of, output_of, script

ADAPTIVE = SWEEP | {"replicas": {"min": 10, "max": 200, "of": "attack_rate", "within": 0.05}}
LONG_SERIES = SWEEP | {"replicas": 1, "max_steps": 5000, "params": {"size": 4, "p_import": 0.1, "immune_steps": 1}}
NO_TIME = {"secs": 0, "nanos": 0}
MANY = SWEEP | {"replicas": 3000, "output": {}}


class Intercepting(Executor):
    """Passes each task and its number to `intercept`, and then forwards the task to another executor."""

    def __init__(self, inner, intercept):
        self.inner, self.intercept, self.futures, self._max_workers = inner, intercept, [], 2

    def submit(self, function, task, *args):
        task = self.intercept(len(self.futures), task) or task
        self.futures.append(task if isinstance(task, Future) else self.inner.submit(function, task, *args))
        return self.futures[-1]


def head_of(message):
    return json.loads(message.partition(b"\n")[0])


def edited(task, **changes):
    return json.dumps(head_of(task) | changes).encode() + b"\n" + task.partition(b"\n")[2]


def failed(error):
    future = Future()
    future.set_exception(error)
    return future


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("experiment", [SWEEP, ADAPTIVE, LONG_SERIES, FIRE])
def test_threads_and_dask_give_a_local_runs_tables(experiment, threads, client):
    local = epigrid.run(experiment)
    assert_same_tables(epigrid.run(experiment, executor=threads, threads=2), local)
    assert_same_tables(epigrid.run(experiment, executor=client), local)


def test_maps_travel_with_the_tasks(client):
    Path("here.txt").write_text("hhhh\nhihw\n")
    assert not any(client.run(os.path.exists, "here.txt").values())
    experiment = {"model": "town", "replicas": 9, "sweep": {"map": ["here.txt", np.array([[5, 10, 5]])]}}
    assert_same_tables(epigrid.run(experiment, executor=client), epigrid.run(experiment))


def test_an_executor_extends_a_folder_whose_points_have_moved(threads):
    more = SWEEP | {"replicas": 14, "sweep": {"p_infect": [0.01, 0.05, 0.1, 0.3]}}
    for out in ("local", "remote"):
        epigrid.run(SWEEP, out=out)
    remote = epigrid.run(more, out="remote", executor=threads)
    assert remote.runs_new == 4 * 14 - 36
    assert_same_tables(remote, epigrid.run(more, out="local"))


def test_a_dask_worker_is_killed_midway_and_no_row_is_lost(client):
    before = set(client.run(os.getpid).values())

    def kill_worker_once(function, *args):
        # Exactly one task takes its worker down with it.
        try:
            os.close(os.open(mark, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return function(*args)
        os.kill(os.getpid(), signal.SIGKILL)

    class Killing(Executor):
        sent, _client = 0, client

        def submit(self, *call):
            self.sent += 1
            return inner.submit(kill_worker_once, *call) if self.sent == 6 else inner.submit(*call)

    mark, inner = Path("killed").absolute(), client.get_executor(pure=False)
    assert_same_tables(epigrid.run(MANY, executor=Killing()), epigrid.run(MANY))
    assert len(before - set(client.run(os.getpid).values())) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_process_pool_leaves_the_folder_unlocked(method):
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert_same_tables(epigrid.run(SWEEP, out="r", executor=pool), epigrid.run(SWEEP))
        assert epigrid.run(SWEEP, out="r", set={"replicas": 13}).runs_new == 3


def test_a_broken_pool_loses_nothing_that_was_finished():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        executor = Intercepting(pool, lambda number, _: pool.submit(os._exit, 1) if number == 5 else None)
        with pytest.raises(BrokenExecutor, match="carries on"):
            epigrid.run(MANY, out="r", executor=executor)
    replies = [head_of(future.result()) for future in executor.futures[:5]]
    partial = epigrid.load("r")
    assert partial.runs.height == sum(reply["delivery"]["runs"] for reply in replies) > 0
    assert not partial.complete and "unfinished" in repr(partial)
    resumed = epigrid.run(MANY, out="r")
    assert resumed.runs_new == partial.runs_missing
    assert_same_tables(resumed, epigrid.run(MANY))


def test_a_lost_task_is_sent_again_but_not_for_ever(threads):
    lose_some = Intercepting(threads, lambda number, _: failed(ConnectionError()) if number in (1, 2) else None)
    assert_same_tables(epigrid.run(SWEEP, executor=lose_some), epigrid.run(SWEEP))
    with pytest.raises(ModuleNotFoundError):
        epigrid.run(SWEEP, executor=Intercepting(threads, lambda *_: failed(ModuleNotFoundError("epigrid"))))


@pytest.mark.parametrize(
    ("change", "named"), [({"stream_version": 99}, "stream version 99"), ({"release": "9"}, "epigrid 9")]
)
def test_a_worker_that_would_draw_other_numbers_is_refused(change, named, client):
    executor = Intercepting(client.get_executor(pure=False), lambda _, task: edited(task, **change))
    with pytest.raises(epigrid.InputError, match=named):
        epigrid.run(SWEEP, out="r", executor=executor)
    assert epigrid.load("r").runs.is_empty()


@pytest.mark.parametrize(
    ("intercept", "error"),
    [
        (lambda _, task: edited(task, release="9"), epigrid.InputError),
        (lambda *_: failed(ModuleNotFoundError("epigrid")), ModuleNotFoundError),
    ],
)
def test_force_discards_nothing_until_the_workers_have_answered(intercept, error, threads):
    epigrid.run(SWEEP, out="r")
    before, other = files_of("r"), SWEEP | {"seed": 4}
    with pytest.raises(error):
        epigrid.run(other, out="r", force=True, executor=Intercepting(threads, intercept))
    assert files_of("r") == before
    assert_same_tables(epigrid.run(other, out="r", force=True, executor=threads), epigrid.run(other))


@pytest.mark.parametrize("replicas", [20, {"min": 4, "max": 20, "of": "steps", "within": 1e-9}])
def test_points_that_never_die_out_do_not_hold_every_slot(replicas, threads):
    stalled = {
        "model": "sir",
        "replicas": replicas,
        "max_steps": 10**8,
        "params": {"size": 300, "p_infect": 0.3, "initial_infected": 20},
        "sweep": {"immune_steps": [0, 1, float("inf"), 100000]},
    }

    def stop_at_the_slow_points(number, task):
        if not head_of(task)["may_give_way"] and number > 0:
            return failed(BrokenExecutor())

    with pytest.raises(BrokenExecutor):
        epigrid.run(stalled, out="r", executor=Intercepting(threads, stop_at_the_slow_points))
    assert epigrid.load("r").runs["point"].to_list() == [2] * 20 + [3] * 20


def test_a_task_that_runs_out_of_time_returns_the_rest():
    class Inline(Executor):
        def submit(self, function, task, *args):
            endless = {"batches": [[0, {"point": 7, "start": 0, "end": 10**8}]], "limit": NO_TIME}
            self.reply = head_of(function(edited(task, **endless), *args))
            raise BrokenExecutor

    with pytest.raises(BrokenExecutor):
        epigrid.run(SWEEP, executor=(executor := Inline()))
    assert executor.reply["left"] == [{"point": 7, "start": executor.reply["delivery"]["runs"], "end": 10**8}]


def test_runs_that_come_back_undone_are_sent_again(threads):
    def return_undone(number, task):
        reply = {"delivery": {"runs": 0, "cell_steps": 0, "failures": []}, "reading": NO_TIME, "running": NO_TIME}
        reply["postponed"] = []
        reply["left"] = [batch for _, batch in head_of(task)["batches"]]
        return threads.submit(str.encode, json.dumps(reply) + "\n") if number % 2 else None

    assert_same_tables(epigrid.run(SWEEP, executor=Intercepting(threads, return_undone)), epigrid.run(SWEEP))


def test_tasks_grow_with_their_speed_and_few_are_in_flight(threads):
    in_flight = []
    executor = Intercepting(threads, lambda *_: in_flight.append(sum(not future.done() for future in executor.futures)))
    runs = epigrid.run(MANY | {"params": {"size": 2}}, executor=executor).runs.height
    assert max(in_flight) < 2 * 2
    assert len(executor.futures) < runs / 10


def test_a_second_writer_is_refused(threads):
    refusals = []

    def intrude(number, _):
        if number == 0:
            with pytest.raises(epigrid.FolderError, match="locked") as refusal:
                epigrid.run(SWEEP, out="r")
            refusals.append(refusal)

    epigrid.run(SWEEP, out="r", executor=Intercepting(threads, intrude))
    assert refusals


@pytest.mark.parametrize("kind", ["dask", "processes"])
def test_workers_drop_the_runs_of_a_call_that_has_ended(kind, client):
    endless = {"model": "sir", "max_steps": 10**8, "replicas": 8, "params": {"size": 1000, "immune_steps": 0}}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        executor = client if kind == "dask" else pool
        epigrid.run(SWEEP, executor=executor)
        threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            epigrid.run(endless, executor=executor)
        assert executor.submit(abs, -1).result(TIMEOUT) == 1


LARGE = {"model": "town", "replicas": 8, "max_steps": 2, "params": {"size": 4096}}


def memory_of_a_run(experiment):
    with pytest.raises(epigrid.InputError) as refusal:
        epigrid.run(experiment, memory="1M")
    return float(re.search(r"up to ([\d.]+) MiB", str(refusal.value))[1])


@pytest.mark.parametrize("wrapper", ["pool", "Forwarding(pool)"])
def test_tasks_in_one_process_share_the_memory_limit(wrapper):
    code = """
        import epigrid
        from concurrent.futures import Executor, ThreadPoolExecutor
        class Forwarding(Executor):
            def __init__(self, pool):
                self.submit, self._max_workers = pool.submit, 4
        with ThreadPoolExecutor(4) as pool:
            epigrid.run({experiment}, memory="{memory}M", executor={executor})
        # `ru_maxrss` would start from the peak of the process that runs the tests.
        print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
    """
    one = memory_of_a_run(LARGE)
    peak = {
        runs: float(output_of(script(code.format(experiment=LARGE, memory=(runs + 0.5) * one, executor=wrapper))))
        for runs in (1, 4)
    }
    idle = float(output_of(script(code.format(experiment=SWEEP, memory=one, executor=wrapper))))
    assert peak[1] - idle < 1.5 * one
    assert peak[1] - idle < (peak[4] - idle) / 2


def test_a_dask_worker_stays_within_its_own_limit(tmp_path):
    limit = (150 + 2 * memory_of_a_run(LARGE)) * 2**20
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=4, memory_limit=limit, **options) as cluster,
        Client(cluster) as own,
    ):
        before = own.run(os.getpid)
        assert epigrid.run(LARGE, executor=own).runs.height == 8
        with pytest.raises(epigrid.InputError, match="of memory, and only"):
            epigrid.run(LARGE, set={"size": 12_000}, executor=own)
        assert own.run(os.getpid) == before


def test_subinterpreters_are_refused_with_an_alternative(monkeypatch):
    # Python has this class from 3.14 on, as a subclass of ThreadPoolExecutor.
    stand_in = type("InterpreterPoolExecutor", (ThreadPoolExecutor,), {})
    monkeypatch.setattr("concurrent.futures.InterpreterPoolExecutor", stand_in, raising=False)
    with stand_in(1) as pool, pytest.raises(TypeError, match="ThreadPoolExecutor is as fast"):
        epigrid.run(SWEEP, executor=pool)
