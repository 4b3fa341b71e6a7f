"""What users' code and settings can do to a part."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

import tutor_sim as ts

BKT = {"kind": "bkt", "prior": 0.3, "learn": 0.1, "guess": 0.2, "slip": 0.1}
ONE_ARM = {"students": 5, "curriculum": {"skills": 2}, "populations": {"p": "bkt"}}
ZERO = np.zeros(1, np.int64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.belief(ZERO + 300, ZERO, ZERO), "who must be from 0 to 299, not 300"),
        (lambda t: t.beliefs(ZERO - 1, ZERO), "who must be from 0 to 299, not -1"),
        (lambda t: t.belief(ZERO, ZERO + 2, ZERO), "skill must be from 0 to 1, not 2"),
        (lambda t: t.observe(ZERO, ZERO + 10**9, [True], ZERO), "item must be from 0 to 2"),
        (lambda t: t.predict(np.arange(5), np.arange(2), ZERO), "item must have an entry for each"),
        (lambda t: t.predict(ZERO + 0.5, ZERO, ZERO), "who must hold whole numbers"),
        (lambda t: t.outlook(ZERO, np.array([[0, 5]]), ZERO, ZERO), "skills must be from 0 to 1"),
    ],
)
def test_a_started_tracer_checks_its_arguments(call, message, start):
    tracer = start(ts.Tracer, BKT, students=300)
    with pytest.raises(ts.InputError, match=message):
        call(tracer)
    assert tracer.belief([299, 0], 1, 0).tolist() == [0.3, 0.3]


def test_a_started_population_checks_them_too(start):
    with pytest.raises(ts.InputError, match="who must be from 0 to 0"):
        start(ts.Population, "bkt").known(ZERO + 1, ZERO, ZERO)


@pytest.mark.parametrize("through", ["tracer", "view"])
def test_a_plug_in_cannot_read_past_a_tables_end(through):
    class Careless(ts.Sequencer):
        def choose(self, view, who, now):
            view.tracer.belief(who, view.last_skill[who], now)  # NO_SKILL is allowed.
            if through == "tracer":
                view.tracer.belief(who, who * 0 + 2, now)
            return view.practise(who + 10**9, who * 0)

    with pytest.raises(ts.InputError, match="must be from 0 to"):
        ts.run(ONE_ARM | {"tutors": {"t": {"tracer": BKT, "sequencer": Careless()}}})


def test_a_plug_in_cannot_take_a_built_in_kind():
    with pytest.raises(ts.InputError, match="cannot have the kind 'streak'"):

        class Streak(ts.MasteryRule):
            kind = "streak"

    assert ts.MasteryRule.kinds()["streak"].is_built_in()


def test_a_scenario_that_imports_a_module_says_so(cli):
    Path("announced.py").write_text(
        "import tutor_sim as ts\nclass Rule(ts.MasteryRule):\n"
        "    def status(self, view, who, skill, now): return who >= 0\n"
    )
    cli("new")
    changes = ["--students", 2, "--set", "tutors.mine.mastery=announced:Rule"]
    assert "importing the module announced" in cli("run", "scenario.toml", *changes).err
    assert "importing" not in cli("run", "scenario.toml", "--students", 2).err


@pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
def test_a_fitted_tracer_refuses_a_change_that_it_would_ignore(cli):
    rows = pl.DataFrame({"student": [1, 1, 2, 2], "skill": "k", "correct": [0, 1, 1, 1]})
    tutors = {
        kind: {"tracer": ts.fit(rows, kind).tracer, "mastery": "streak"}
        for kind in ("bkt", "irt", "clustered-bkt")
    }
    ts.run(ONE_ARM | {"tutors": tutors | {"given": {"tracer": BKT}}}, "runs.sqlite")
    for change in ("bkt.tracer.guess=0.49", "clustered-bkt.tracer.clusters=3"):
        printed = cli("run", "runs.sqlite", "--set", f"tutors.{change}")
        assert (printed.code, "would not change a fitted model" in printed.err) == (2, True)
    with pytest.raises(ts.InputError, match="would not change a fitted model"):
        ts.load_scenario(ONE_ARM | {"tutors": tutors, "sweep": {"tutors.bkt.tracer.slip": [0.3]}})
    for change in ("given.tracer.guess=0.49", "irt.tracer.known_at=0.7", "bkt.tracer=elo"):
        assert cli("run", "runs.sqlite", "--set", f"tutors.{change}").code == 0


def test_a_worker_leaves_with_its_parent_even_if_it_is_not_told_of_a_new_one():
    """As on Windows. Here the watched process is simply not the worker's parent."""
    serve = "from tutor_sim._utils.workers import _serve; import os, time; os.getppid = lambda: {0}"
    serve += "; _serve({0}); print(flush=True); time.sleep(60)"
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        command = [sys.executable, "-c", serve.format(parent.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
            worker.stdout.readline()
            time.sleep(0.1)
            assert worker.poll() is None
            psutil.Process(parent.pid).kill()
            try:
                assert worker.wait(10) == 1
            finally:
                worker.kill()
