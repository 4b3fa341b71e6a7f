import numpy as np
import pytest
from scipy import special

import tutor_sim as ts


@pytest.fixture(scope="session")
def marks():
    """Makes students × items of answers to a quiz, from each item's slope and difficulty."""

    def table(students, slope, difficulty, seed=0):
        random = np.random.default_rng(seed)
        logit = np.multiply(slope, random.normal(size=(students, 1))) - difficulty
        return random.random(logit.shape) < special.expit(logit)

    return table


@pytest.fixture(scope="session")
def quiz(tabled):
    def log(correct):
        count = correct.shape[1]
        return tabled(ts.Curriculum.uniform(["q"], count), np.arange(count), correct)

    return log


@pytest.fixture(scope="session")
def mastered(tmp_path_factory):
    """Makes the log of a population under three in a row."""

    def log(population, skills, students):
        database = tmp_path_factory.mktemp("audit") / "runs.sqlite"
        scenario = {
            "students": students,
            "curriculum": {"skills": skills, "items_per_skill": 12},
            "populations": {"p": population},
            "tutors": {"t": {"mastery": "streak", "max_attempts": 30}},
        }
        ts.run(scenario, database, workers=1)
        return ts.read_log(database)

    return log


@pytest.fixture(scope="session")
def course(mastered):
    return mastered({"kind": "bkt", "learn": [0, 0.3, 0.3, 0.3]}, ["flat", "a", "b", "c"], 200)
