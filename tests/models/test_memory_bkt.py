import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import Schedule, World
from tutor_sim.logs.runs import simulated_log
from tutor_sim.models.all_or_none.presets import MemoryBkt
from tutor_sim.students.bkt import BktStudents
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.replay import predictions
from tutor_sim.tutors.mastery import Fixed
from tutor_sim.tutors.sequencers.sequencer import Random
from tutor_sim.tutors.tutor import BatchTutor

DAY = 86_400.0
COURSE = Curriculum.uniform(["a", "b"], 5)
BKT = {"prior": [0.3, 0.1], "learn": [0.2, 0.3], "guess": [0.2, 0.1], "slip": [0.1, 0.15]}
TRUTH = BKT | {"half_life_days": 2.0, "spacing": 1.0}


@pytest.fixture(scope="module")
def log():
    tutor = BatchTutor(mastery=Fixed(attempts=99), sequencer=Random())
    world = World(
        COURSE, BktStudents(**TRUTH), tutor, Schedule(sessions=5, minutes=2, every_days=2)
    )
    answers = simulate(world, range(2000), record=2000).events["responses"]
    return simulated_log(COURSE, {"": answers})


def test_a_case_worked_by_hand():
    tracer, zero = MemoryBkt(**TRUTH).start(COURSE, Roster(["x"])), np.array([0])

    def belief(day):
        return tracer.belief(zero, zero, np.array([day * DAY])).item()

    assert belief(50) == pytest.approx(0.3)
    # Right has the chance .3 × .9 + .7 × .2 = .41, and a fifth of the .14 who guessed then learn.
    tracer.observe(zero, zero, np.array([True]), np.array([0.0]))
    assert belief(0) == pytest.approx((0.27 + 0.028) / 0.41)
    assert belief(2) == pytest.approx((0.27 + 0.014) / 0.41)
    # Half had been lost, so practice makes the half-life 2 × (1 + 1 × .5) = 3 days.
    tracer.observe(zero, zero, np.array([False]), np.array([2 * DAY]))
    lasting, learnt, unknown = 0.27 * 0.1, 0.014 * 0.1, 0.126 * 0.8
    kept = (learnt + unknown * 0.2) / 2
    assert belief(5) == pytest.approx((lasting + kept) / (lasting + learnt + unknown))


def test_with_no_time_passing_it_is_bkt(log):
    timeless = ts.read_log(log.to_frame()["student", "item", "skill", "correct"])
    by_name = {name: dict(zip("ab", values, strict=True)) for name, values in BKT.items()}
    ours = predictions(MemoryBkt(**TRUTH | by_name), timeless)
    assert ours == pytest.approx(predictions(Bkt(**by_name), timeless), abs=1e-5)


def test_the_fit_recovers_simulated_parameters(log):
    fitted = MemoryBkt().fit(log).skill_parameters()
    for name, values in BKT.items():
        assert [fitted[skill][name] for skill in "ab"] == pytest.approx(values, abs=0.025)
    assert fitted["a"]["half_life_days"] == pytest.approx(2, rel=0.15)
    assert fitted["a"]["spacing"] == pytest.approx(1, rel=0.25)


def test_a_given_parameter_stays_fixed(log):
    fitted = MemoryBkt(spacing=0, guess=0.25).fit(log).skill_parameters()["a"]
    assert (fitted["spacing"], fitted["guess"]) == (0, 0.25)
    assert fitted["half_life_days"] > 2.5  # It has to make up for the spacing.


def test_its_outlook_is_what_trying_both_answers_gives():
    random, who = np.random.default_rng(1), np.arange(50)
    tracer, now = MemoryBkt(**TRUTH).start(COURSE, Roster.numbered(range(50))), np.zeros(50)
    for _ in range(5):
        tracer.observe(who, random.integers(10, size=50), random.random(50) < 0.6, now)
        now = now + random.exponential(DAY, 50)
    question = who, random.integers(2, size=(50, 3)), now, now + 3 * DAY
    general = ts.Tracer.outlook(tracer, *question)
    assert np.array(tracer.outlook(*question)) == pytest.approx(np.array(general))
