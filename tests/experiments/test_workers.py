import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

import tutor_sim as ts
from tutor_sim._utils import workers
from tutor_sim.experiments import chunks

SCENARIO = """
students = 120
[curriculum]
skills = 3
[schedule]
sessions = 4
minutes = 4
[populations.mixed]
kind = "bkt"
learn = { beta = [3, 17] }
[pilot]
students = 50
[tutors.fitted]
tracer = { kind = "bkt" }
[tutors.own]
mastery = { kind = "worker_rules:TwoTries" }
"""
PLUG_IN = """
import tutor_sim as ts

class TwoTries(ts.MasteryRule):
    fails: bool = False

    def status(self, view, who, skill, now):
        if self.fails and now.max() > 0:
            raise KeyError("oops")
        return view.attempts[who, skill] >= 2
"""
TABLES = ("arms", "chunks", "outcomes", "responses", "decisions", "sessions")


def contents(db):
    with closing(sqlite3.connect(db)) as connection:
        return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES]


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_RECORDED_CELLS", 60)
    (tmp_path / "worker_rules.py").write_text(PLUG_IN)
    (tmp_path / "scenario.toml").write_text(SCENARIO)
    return ts.load_scenario(tmp_path / "scenario.toml")


@pytest.fixture
def expected(scenario, tmp_path):
    ts.run(scenario, tmp_path / "expected.sqlite")
    return contents(tmp_path / "expected.sqlite")


def interrupt_after(count):
    seen = []

    def watcher(arm, chunk):
        seen.append(chunk)
        if len(seen) == count:
            raise KeyboardInterrupt

    return watcher


def test_two_workers_give_the_same_database(scenario, expected, tmp_path):
    ts.run(scenario, tmp_path / "two.sqlite", workers=2)
    assert contents(tmp_path / "two.sqlite") == expected


def test_a_job_moves_to_other_processes_only_once_it_proves_long(monkeypatch):
    assert set(workers.Workers(None).map([os.getpid] * 5)) == {os.getpid()}
    monkeypatch.setattr(workers, "_WORTH_SPREADING", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    places = list(workers.Workers(None).map([os.getpid] * 5))
    assert [place == os.getpid() for place in places] == [True, True, False, False, False]


def test_a_killed_worker_is_reported():
    with pytest.raises(ts.InputError, match="worker was killed"):
        list(workers.Workers(2).map([partial(os._exit, 1)] * 2))


def test_an_error_in_a_plug_in_names_it(scenario):
    with pytest.raises(
        ts.InputError, match=r"worker_rules:TwoTries failed in status.*line 9.*oops"
    ):
        ts.run(scenario.changed({"tutors.own.mastery.fails": True}))


@pytest.fixture
def cluster(tmp_path):
    pytest.importorskip("distributed")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    file = tmp_path / "scheduler.json"

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *loopback, "--scheduler-file", file]
        return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
    try:
        from distributed import Client

        with Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            if process.poll() is None:
                process.kill()
            process.wait()


def test_dask_gives_the_same_database_though_a_worker_is_killed(
    scenario, expected, cluster, tmp_path
):
    address, processes = cluster
    listeners = [
        socket.laddr.ip
        for process in processes
        for socket in process.net_connections()
        if socket.status == psutil.CONN_LISTEN
    ]
    assert set(listeners) == {"127.0.0.1"}

    def kill_one(arm, chunk):
        if arm.tutor == "fitted" and chunk.students.start == 40:
            processes[1].kill()

    ts.run(scenario, tmp_path / "dask.sqlite", scheduler=address, watcher=kill_one)
    assert processes[1].wait(5) != 0
    assert contents(tmp_path / "dask.sqlite") == expected


def test_resuming_ends_in_the_uninterrupted_run(scenario, expected, tmp_path):
    db = tmp_path / "runs.sqlite"
    for count in (2, 5, 1):
        with pytest.raises(KeyboardInterrupt):
            ts.run(scenario, db, resume=True, watcher=interrupt_after(count))
        assert ts.runs(db)["status"].to_list() == ["interrupted"]
        with pytest.raises(ts.InputError, match="interrupted"):
            ts.load_run(db)
    with pytest.raises(ts.InputError, match="change to seed"):
        ts.run(scenario, db, seed=9, resume=True)
    resumed = ts.run(scenario, db, resume=True)
    assert contents(db) == expected
    assert resumed.metrics.equals(ts.run(scenario).metrics)
    assert ts.run(scenario, db, resume=True).run == 1
    assert not list(tmp_path.glob("runs.sqlite?*"))


def test_a_second_run_can_start_while_the_first_is_going(scenario, tmp_path):
    db, statuses = tmp_path / "runs.sqlite", []

    def start_another(arm, chunk):
        if not statuses:
            ts.run(scenario, db, students=5)
            statuses.extend(ts.runs(db)["status"])

    first = ts.run(scenario, db, watcher=start_another)
    assert statuses == ["running", "complete"]
    assert ts.load_run(db, 1).metrics.equals(first.metrics)


def test_a_full_disk_leaves_whole_chunks(tmp_path):
    resource = pytest.importorskip("resource")
    db = tmp_path / "runs.sqlite"
    scenario = ts.load_scenario("quickstart", {"students": 100, "pilot.students": 20})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    ts.run(scenario, students=2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    try:
        with pytest.raises(ts.InputError, match="resume=True"):
            ts.run(scenario, db)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 0 < ts.runs(db)["responses"].item() == len(contents(db)[3])
    assert ts.run(scenario, db, resume=True).metrics.equals(ts.run(scenario).metrics)


def test_a_run_too_large_for_the_disk_is_refused_before_it_starts(scenario, tmp_path, monkeypatch):
    usage = psutil.disk_usage(tmp_path)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage._replace(free=2**28))
    with pytest.raises(ts.InputError, match=r"about 1\.\d GB.*record="):
        ts.run(scenario, tmp_path / "runs.sqlite", students=500_000, record="all")
    assert not (tmp_path / "runs.sqlite").exists()


@pytest.mark.filterwarnings("ignore::tutor_sim.base.errors.InputWarning")
@pytest.mark.parametrize("count", [1, 2])
def test_a_plug_in_may_import_its_neighbours_lazily(tmp_path, count):
    rules, first, second = (f"lazy_{name}_{count}" for name in ("rules", "first", "second"))
    own = PLUG_IN.replace(">= 2", ">= needed()")
    files = {
        rules: f"lazy import never_installed\nlazy from {first} import needed\n{own}",
        first: f"lazy import {second}\ndef needed(): return {second}.NEEDED",
        second: "NEEDED = 3",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    (tmp_path / "scenario.toml").write_text(SCENARIO.replace("worker_rules", rules))
    outcomes = ts.run(tmp_path / "scenario.toml", workers=count).outcomes
    assert outcomes.filter(tutor="own")["attempts"].unique().to_list() == [9]


def test_a_worker_that_has_grown_is_replaced_with_no_warning(monkeypatch, recwarn):
    def grow():
        vars(os).setdefault("kept", []).append(b"x" * 20_000_000)
        time.sleep(0.6)
        return os.getpid()

    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "1e6")
    assert len(set(workers.Workers(2).map([grow] * 8))) > 2
    assert not recwarn.list
