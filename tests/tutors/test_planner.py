import numpy as np
import polars as pl
import pytest
from scipy import special

import tutor_sim as ts
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import Action, Status
from tutor_sim.data.roster import Roster
from tutor_sim.engine.simulation import simulate
from tutor_sim.models.all_or_none.presets import MemoryBkt
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tutors.sequencers.planner import Planner
from tutor_sim.tutors.tutor import BatchTutor

W = {"prior": 0.2, "learn": 0.15, "guess": 0.2, "slip": 0.1}
SKILLS = [
    (0.2, 0.15, 0.2, 0.1),
    (0.1, 0.1, 0.1, 0.1),
    (0.25, 0.08, 0.3, 0.12),
    (0.1, 0.05, 0.5, 0.1),
    *np.random.default_rng(0).uniform([0.05, 0.05, 0.05, 0.02], [0.8, 0.5, 0.35, 0.25], (8, 4)),
]
LOG_ODDS = np.linspace(-12, 9, 2000)
CAP = 100


def net_gains(prior, learn, guess, slip, price):
    """The optimum's and the planner's gain in score, less the price of its attempts.

    Both come from backward induction over attempts and doubt. The planner is asked in each state.
    """
    doubt, who = special.expit(LOG_ODDS), np.arange(len(LOG_ODDS))
    tracer = Bkt(prior=prior, learn=learn, guess=guess, slip=slip)
    tutor = BatchTutor(tracer=tracer, sequencer=Planner(price=price))
    tutor = tutor.start(Curriculum.uniform(["a"], 1), Roster.numbered(range(len(who))))
    tutor.tracer.state["doubt"][:, 0], tutor.tracer.state["belief"][:, 0] = doubt, 1 - doubt
    right = doubt * guess + (1 - doubt) * (1 - slip)
    branches = [
        (chance, special.logit(doubt * if_unknown / chance * (1 - learn)))
        for chance, if_unknown in ((right, guess), (1 - right, 1 - guess))
    ]

    def going_on(later):
        onward = sum(chance * np.interp(after, LOG_ODDS, later) for chance, after in branches)
        return doubt * learn * (1 - guess - slip) - price + onward

    best = planned = np.zeros(len(who))
    for attempts in reversed(range(CAP)):
        tutor.state["attempts"][:] = attempts
        practises = tutor.sequencer.choose(tutor.view, who, 0.0 * who).action == Action.PRACTISE
        best, planned = going_on(best).clip(min=0), going_on(planned) * practises
    return [np.interp(special.logit(1 - prior), LOG_ODDS, value) for value in (best, planned)]


def scenario(population=W, tracer=None, planner=(), tutor=(), **rest):
    tracer = tracer or {"kind": "bkt", **population}
    sequencer = {"kind": "planner", **dict(planner)}
    return {
        "students": 200,
        "curriculum": {"skills": 2},
        "populations": {"p": {"kind": "bkt", **population}},
        "tutors": {"planner": {"tracer": tracer, "sequencer": sequencer, **dict(tutor)}},
    } | rest


def simulated(source):
    loaded = ts.load_scenario(source)
    world = loaded.world(loaded.populations["p"], loaded.tutors["planner"])
    return simulate(world, range(loaded.students), record=loaded.students)


@pytest.mark.parametrize("price", [Planner().price, 0.01])
@pytest.mark.parametrize("skill", SKILLS, ids=range(len(SKILLS)))
def test_stopping_is_within_one_percent_of_the_optimum(skill, price):
    best, planned = net_gains(*skill, price)
    assert 0.99 * best <= planned <= best


def test_a_run_earns_what_the_induction_says():
    source = scenario(planner={"price": 0.01}, students=40_000, curriculum={"skills": 1})
    outcomes = ts.run(source).outcomes
    net = outcomes["test_score"] - outcomes["start_score"] - 0.01 * outcomes["attempts"]
    assert net.mean() == pytest.approx(net_gains(*W.values(), 0.01)[1], abs=3 * net.std() / 200)


def test_the_general_outlook_finds_the_parameters_of_bkt():
    tracer = Bkt(prior=[0.3, 0.6], learn=[0.2, 0.1], guess=[0.25, 0.1], slip=[0.1, 0.2])
    tracer = tracer.start(Curriculum.uniform(["a", "b"], 3), Roster(["x"]))
    who, now = np.array([0]), np.zeros(1)
    outlook = ts.Tracer.outlook(tracer, who, np.array([[1, 0]]), now, now)
    expected = [
        [0.4 * 0.1 * 0.7, 0.7 * 0.2 * 0.65],
        [0.4, 0.7],
        [0.1, 0.2],
        [0.1, 0.25],
        [0.2, 0.1],
    ]
    assert np.vstack(outlook) == pytest.approx(np.array(expected))


def test_only_the_rule_declares_and_stopping_early_is_finishing():
    chunk = simulated(scenario(planner={"price": 0.02}))
    decisions = chunk.events["decisions"]
    assert 0 < len(decisions) < 2 * 200
    assert (decisions["status"] == Status.MASTERED).all()
    assert decisions["belief"].min() >= 0.95
    assert chunk.outcomes["unfinished"].sum() == 0


def test_a_skill_that_cannot_be_learnt_gets_a_fair_try_and_is_then_left():
    chunk = simulated(
        scenario({"prior": 0, "learn": 0, "guess": 0.2, "slip": 0.1}, planner={"price": 0.0021})
    )
    assert (chunk.outcomes["attempts"] == 2 * 43).all()  # Until 0.02 / (1 + n / 5) < 0.0021.
    assert chunk.outcomes["unfinished"].sum() == 0
    assert chunk.outcomes["declared"].sum() == 0


def test_it_leaves_what_the_rule_sets_aside():
    rule = {"kind": "wheel-spinning", "after": 4}
    chunk = simulated(scenario(W | {"prior": 0, "guess": 0, "learn": 0}, tutor={"mastery": rule}))
    assert (chunk.outcomes["attempts"] == 2 * 4).all()


@pytest.mark.parametrize("limit", [{"max_attempts": 9}, {"reuse_items": False}])
def test_a_mastered_skill_at_its_limit_does_not_end_the_course(limit):
    course = {"skills": 3, "items_per_skill": 9}
    chunk = simulated(scenario(planner={"price": 0}, tutor=limit, curriculum=course))
    assert (chunk.outcomes["attempts"] == 3 * 9).all()


def first_skill(**course):
    curriculum = Curriculum(skills=("a", "b"), items=("1", "2"), item_skills=((0,), (1,)), **course)
    tutor = BatchTutor(tracer=Bkt(**W | {"learn": [0.2, 0.1]}), sequencer=Planner())
    return tutor.start(curriculum, Roster(["x"])).choose(np.array([0]), np.zeros(1)).skill[0]


def test_it_starts_with_what_pays_most_for_the_time_and_is_ready():
    assert first_skill() == 0
    assert first_skill(seconds=(30, 10)) == 1
    assert first_skill(prerequisites=((1,), ())) == 1


def test_it_comes_back_to_what_fades_and_only_to_that():
    def sessions_used(source):
        answers = simulated(source).events["responses"]
        return answers.group_by("student").agg((pl.col("time") // 86_400).n_unique())["time"]

    schedule, fading = {"sessions": 4, "minutes": 90}, W | {"half_life_days": 2, "spacing": 1}
    assert (sessions_used(scenario(schedule=schedule)) == 1).all()
    tracer = MemoryBkt(**fading)
    assert sessions_used(scenario(fading, tracer, schedule=schedule)).median() == 4


@pytest.mark.parametrize("kind", ["ability-bkt", "das3h", "irt", "bernoulli"])
@pytest.mark.filterwarnings("ignore:.*mastery is not reached")
def test_it_teaches_with_a_tracer_of_any_family(kind):
    pilot = {"students": 100}
    course = ts.load_scenario(scenario(pilot=pilot, students=50))
    changes = {"tutors.planner.mastery": "streak", "tutors.planner.tracer": kind}
    outcomes = ts.run(course.changed(changes)).outcomes
    assert outcomes["known"].mean() > 0.85
    assert outcomes["attempts"].mean() < 2 * 50
    assert outcomes["unfinished"].sum() == 0


def test_it_beats_its_best_rival_where_there_are_prerequisites_and_forgetting():
    result = ts.run(ts.load_scenario("planner", {"students": 300, "pilot.students": 150}))
    gap = result.comparisons.filter(metric="test_score", tutor="planner", baseline="zpdes")
    assert gap["low"].item() > 0.01


def test_a_weak_student_gets_practice_that_would_not_pay_for_an_average_one():
    fitted = {"skills": {}, "pooled": W, "loadings": {"prior": 0, "learn": 0, "answer": 0.5}}
    tutor = BatchTutor(tracer={"kind": "ability-bkt", "fitted": fitted}, sequencer=Planner())
    tutor = tutor.start(Curriculum.uniform(["a"], 1), Roster(["weak", "average"]))
    tutor.tracer.state["weights"][0] = np.eye(8)[0]
    who, now = np.arange(2), np.zeros(2)
    gain = tutor.tracer.outlook(who, np.zeros((2, 1), int), now, now).gain[:, 0]
    tutor.sequencer.price = 1.05 * gain.max()
    assert tutor.sequencer.choose(tutor.view, who, now).action.tolist() == [
        Action.PRACTISE,
        Action.DONE,
    ]


def test_an_explanation_changes_the_plan_at_once():
    tutor = BatchTutor(tracer=Bkt(**W | {"learn": [0.2, 0.05]}), sequencer=Planner())
    tutor = tutor.start(Curriculum.uniform(["a", "b"], 3), Roster(["x"]))
    who, now = np.array([0]), np.zeros(1)
    tutor.observe(who, tutor.choose(who, now), np.array([False]), now)
    assert tutor.choose(who, now).skill == [0]
    tutor.observe_explanation(who, np.array([0]), np.array([100.0]), now)
    assert tutor.choose(who, now).skill == [1]


@pytest.mark.parametrize(
    "tracer",
    [
        {"kind": "bkt", **W},
        {
            "kind": "ability-bkt",
            "fitted": {
                "skills": {},
                "pooled": W,
                "loadings": {"prior": 0.8, "learn": 0.5, "answer": 0.5},
            },
        },
    ],
    ids=lambda tracer: tracer["kind"],
)
def test_a_quick_outlook_is_what_trying_both_answers_gives(tracer):
    random, who, now = np.random.default_rng(0), np.arange(50), np.zeros(50)
    tracer = BatchTutor(tracer=tracer).tracer
    tracer = tracer.start(Curriculum.uniform(["a", "b"], 2), Roster.numbered(range(50)))
    for _ in range(6):
        tracer.observe(who, random.integers(4, size=50), random.random(50) < 0.5, now)
    question = who, random.integers(2, size=(50, 3)), now, now
    quick, general = tracer.outlook(*question), ts.Tracer.outlook(tracer, *question)
    assert np.array(quick[:4]) == pytest.approx(np.array(general[:4]), abs=1e-5)
    # With ability, the general slip is only approximate.
    assert quick.slip == pytest.approx(general.slip, abs=0.03)


@pytest.mark.parametrize(
    "setting",
    [
        {"gain_floor": 0.3},
        {"gain_floor_halved_after": 0.01},
        {"early_start": 0},
        {"catch_up": 0},
        {"without_prerequisites": 1},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_each_setting_changes_what_is_practised(setting):
    def skills(planner):
        source = scenario(
            W | {"learn": [0.3, 0.01, 0.15]},
            planner=planner,
            students=20,
            curriculum={"skills": ["a", "b", "c"], "prerequisites": {"c": ["b"]}},
            schedule={"sessions": 3, "minutes": 5},
        )
        return simulated(source).events["responses"]["skill"].to_list()

    assert skills(setting) != skills({})
