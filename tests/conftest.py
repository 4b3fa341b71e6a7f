import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

import tutor_sim as ts
from tutor_sim.base.settings import Reading
from tutor_sim.cli import main
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import fitted_worlds

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if "TUTOR_SIM_DATA" not in os.environ:
        pytest.skip("set TUTOR_SIM_DATA to test on the public data sets")
    return Path(os.environ["TUTOR_SIM_DATA"]).resolve()


class Printed(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Printed(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def query():
    def rows(db, statement, parameters=()):
        with closing(sqlite3.connect(db)) as connection:
            return connection.execute(statement, parameters).fetchall()

    return rows


@pytest.fixture
def start():
    """Starts a part on two skills, with an item for each and one that needs both."""

    def started(role, settings, students=1, **course):
        curriculum = ts.Curriculum(
            skills=("a", "b"), items=("a", "b", "ab"), item_skills=((0,), (1,), (0, 1)), **course
        )
        part = role.read_any(settings, "the test", Reading(None))
        return part.start(curriculum, Roster.numbered(range(students)))

    return started


@pytest.fixture
def play():
    """Simulates one arm, by default of one student on one skill, and keeps every event."""

    def chunk(population, tutor, **settings):
        arm = {"populations": {"p": population}, "tutors": {"t": tutor}}
        scenario = ts.load_scenario({"students": 1, "curriculum": {"skills": 1}} | arm | settings)
        (world,) = fitted_worlds(scenario).values()
        return simulate(world, range(scenario.students), record=scenario.students)

    return chunk


@pytest.fixture(scope="session")
def tabled():
    """Makes a log from students × steps tables of items, answers and perhaps times."""

    def log(curriculum, item, correct, time=None):
        students, length = np.shape(correct)
        return ResponseLog(
            curriculum,
            Roster.numbered(range(students)),
            np.arange(students, dtype=np.int32).repeat(length),
            np.broadcast_to(item, (students, length)).astype(np.int32).ravel(),
            np.array(correct, bool).ravel(),
            None if time is None else np.broadcast_to(time, (students, length)).ravel() * 1.0,
        )

    return log


@pytest.fixture(scope="session")
def practised(tabled):
    """Makes the log of a population that practises random items."""

    def log(population, curriculum, students, length):
        started, who = (
            population.start(curriculum, Roster.numbered(range(students))),
            np.arange(students),
        )
        item = np.random.default_rng(0).integers(len(curriculum.items), size=(length, students))
        correct = np.array([started.respond(who, each, np.zeros(students))[0] for each in item])
        return tabled(curriculum, item.T, correct.T)

    return log
