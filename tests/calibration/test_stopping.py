import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.calibration.schedules import Schedules
from tutor_sim.students.bkt import BktStudents


def test_stopping_is_learnt_from_the_log_and_follows_the_new_students_own_answers():
    def until_three_in_a_row(random):
        answers = []
        while answers[-3:] != [True] * 3:
            answers.append(bool(random.random() < 0.6))
        return answers

    random, count = np.random.default_rng(0), 4000
    logged = [until_three_in_a_row(random) for _ in range(count)]
    rows = [(student, "a", int(each)) for student, own in enumerate(logged) for each in own]
    log = ts.read_log(pl.DataFrame(rows, ["student", "skill", "correct"], orient="row"))
    abler, student = BktStudents(prior=1, slip=0.2), np.arange(count)
    simulated = Schedules(log).simulate(abler, log.curriculum, student, 0 * student, 1)
    assert len(simulated) / count == pytest.approx(sum(0.8**-n for n in (1, 2, 3)), rel=0.04)
