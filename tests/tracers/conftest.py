import numpy as np
import pytest

from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster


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
