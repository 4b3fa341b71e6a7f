from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import tutor_sim as ts
from tutor_sim.base.errors import InputError
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.bkt import em as bkt_em
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.replay import predictions

NAMES = ("prior", "learn", "guess", "slip", "forget")
TRUTH = {"prior": 0.3, "learn": 0.15, "guess": 0.25, "slip": 0.1}


def log_of(**skills):
    """Each skill has a string of answers for each student."""
    rows = [
        (f"s{student}", skill, int(answer))
        for skill, sequences in skills.items()
        for student, answers in enumerate(sequences)
        for answer in answers
    ]
    return ts.read_log(pl.DataFrame(rows, ["student", "skill", "correct"], orient="row"))


def simulate(students, length, prior, learn, guess, slip, forget=0.0, skill="a", seed=0):
    """A prior may be a pair, for two groups, and the others a pair, for two items."""
    random, frames = np.random.default_rng(seed), []
    who = np.arange(students)

    def happens(chance, which):
        return random.random(students) < np.broadcast_to(chance, 2)[which]

    known = happens(prior, who % 2)
    for _ in range(length):
        item = random.integers(0, 2, students)
        correct = np.where(known, ~happens(slip, item), happens(guess, item))
        known = np.where(known, ~happens(forget, item), happens(learn, item))
        columns = {"student": who, "group": who % 2, "item": item, "correct": correct}
        frames.append(pl.DataFrame(columns))
    return pl.concat(frames).with_columns(skill=pl.lit(skill), item=pl.format(skill + "{}", "item"))


def likelihood_over_paths(answers, prior, learn, guess, slip, forget):
    total = 0
    for path in product((0, 1), repeat=len(answers)):
        chance = prior if path[0] else 1 - prior
        for step, known in enumerate(path):
            right = 1 - slip[step] if known else guess[step]
            chance *= right if answers[step] else 1 - right
            if step + 1 < len(path):
                change = forget[step] if known else learn[step]
                chance *= change if path[step + 1] != known else 1 - change
        total += chance
    return total


def beliefs_after_each_answer(tracer, curriculum):
    started = tracer.start(curriculum, Roster(["wrong", "right"]))
    who, first = np.arange(2), np.zeros(2, np.int64)
    return started.belief_after(who, first, first, who == 1, np.zeros(2))


chances = st.floats(0.01, 0.99)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 1)), min_size=1, max_size=6), st.data())
def test_predictions_multiply_to_the_sum_over_hidden_paths(responses, data):
    answers, items = zip(*responses, strict=True)
    prior = data.draw(chances)
    by_item = {name: {"0": data.draw(chances), "1": data.draw(chances)} for name in NAMES[1:]}
    row = TRUTH | {"prior": prior, "varying": by_item}
    tracer = Bkt(forgets=True, by_item=NAMES[1:], fitted={"skills": {"a": row}, "pooled": TRUTH})
    log = ts.read_log(
        pl.DataFrame({"student": "s", "skill": "a", "item": items, "correct": answers})
    )
    p = predictions(tracer, log)
    steps = {name: [values[str(item)] for item in items] for name, values in by_item.items()}
    expected = likelihood_over_paths(answers, prior, **steps)
    assert np.where(answers, p, 1 - p).prod() == pytest.approx(expected, rel=1e-9)


def test_one_update_by_hand():
    tracer = Bkt(prior=0.3, learn=0.2, guess=0.2, slip=0.1)
    after = beliefs_after_each_answer(tracer, log_of(a=["1"]).curriculum)
    assert after == pytest.approx([0.24068, 0.72683], abs=1e-5)


def test_a_long_run_of_right_answers_is_outweighed_exactly():
    # Each answer multiplies the odds by 9 or by 1/9.
    log = log_of(a=["1" * 60 + "0" * 61])
    p = predictions(Bkt(prior=0.5, learn=1e-300, guess=0.1, slip=0.1), log)
    assert p[-1] == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize("forgets", [False, True])
def test_the_fit_is_the_peak_that_a_general_optimiser_finds(forgets):
    rows = simulate(60, 70, **TRUTH, forget=0.05 * forgets)
    log = ts.read_log(rows.filter(pl.int_range(pl.len()).over("student") <= pl.col("student") + 5))

    def loss(values):
        p = predictions(Bkt(**dict(zip(NAMES, values.tolist(), strict=False))), log)
        return -np.log(np.where(log.correct, p, 1 - p)).sum()

    start = [*TRUTH.values(), 0.05][: 4 + forgets]
    peak = optimize.minimize(loss, start, bounds=[(0.001, 0.6)] * len(start), tol=1e-10)
    model = ts.fit(log, shrinkage=0, forgets=forgets)
    assert model.log_likelihood == pytest.approx(-peak.fun, abs=0.005)
    assert model.parameters.drop("skill", "flags").row(0) == pytest.approx(peak.x, abs=0.003)


@pytest.mark.parametrize(
    ("truth", "settings"),
    [
        ({}, {}),
        ({"prior": 0.7, "learn": 0.05, "guess": 0.1, "slip": 0.3}, {}),
        ({"forget": 0.08}, {"forgets": True}),
        ({"guess": (0.1, 0.4), "slip": (0.2, 0.05)}, {"by_item": "[guess,slip]"}),
        ({"learn": (0.05, 0.3)}, {"by_item": ["learn"]}),
        ({"prior": (0.1, 0.6)}, {"by_group": "prior"}),
        ({"prior": (0.1, 0.6), "slip": (0.2, 0.05)}, {"by_group": "prior", "by_item": "slip"}),
    ],
)
def test_fits_recover_simulated_students(truth, settings):
    truth = TRUTH | truth
    model = ts.fit(simulate(8000, 12, **truth), **settings)
    fitted = model.to_dict()["parameters"]["a"]
    for name, value in truth.items():
        if isinstance(value, tuple):
            table = fitted["prior_by_group" if name == "prior" else f"{name}_by_item"]
            assert [table[key] for key in sorted(table)] == pytest.approx(value, abs=0.025)
        else:
            assert fitted[name] == pytest.approx(value, abs=0.02)
    assert not model.flags


def test_groups_and_items_use_their_own_values_and_strangers_the_skills():
    settings = {"by_group": "prior", "by_item": "guess"}
    model = ts.fit(simulate(500, 8, (0.1, 0.6), 0.1, (0.1, 0.4), 0.1), **settings)
    row = model.to_dict()["parameters"]["a"]
    new = {
        "student": [1, 2],
        "group": ["1", "new"],
        "item": ["a0", "new"],
        "skill": "a",
        "correct": 1,
    }
    prior = np.array([row["prior_by_group"]["1"], row["prior"]])
    guess = np.array([row["guess_by_item"]["a0"], row["guess"]])
    expected = prior * (1 - row["slip"]) + (1 - prior) * guess
    assert predictions(model.tracer, ts.read_log(pl.DataFrame(new))) == pytest.approx(expected)
    assert model.tracer.as_population(model.curriculum)["kind"] == "traced"
    ts.check(Bkt(forgets=True, by_item=["learn", "guess"]))


def test_splitting_a_skill_into_blocks_changes_nothing(monkeypatch):
    log = ts.read_log(simulate(300, 20, **TRUTH))
    whole = ts.fit(log).parameters.row(0)[1:5]
    monkeypatch.setattr(bkt_em, "_BLOCK_ROWS", 7)
    assert ts.fit(log).parameters.row(0)[1:5] == pytest.approx(whole, abs=1e-6)


def test_fixed_parameters_and_bounds_hold():
    rows = pl.concat(simulate(500, 10, **TRUTH, skill=skill) for skill in "ab")
    model = ts.fit(rows, guess={"a": 0.4}, learn=0.2, bounds={"slip": [0.2, 0.3]})
    a, b = model.parameters.to_dicts()
    assert (a["guess"], a["learn"], b["learn"], a["slip"], b["slip"]) == (0.4, 0.2, 0.2, 0.2, 0.2)
    assert b["guess"] < 0.3
    assert model.flags == {"a": ["at bound: slip"], "b": ["at bound: slip"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"guess": 0.2, "by_item": "guess"}, "guess: is fixed"),
        ({"by_item": "forget"}, "forgets = true"),
        ({"bounds": {"slip": [0.3, 0.1]}}, "bounds.slip"),
        ({"bounds": {"slips": [0, 0.1]}}, "slips"),
        ({"by_group": "prior"}, "columns={.group."),
        ({"guess": {"b": 0.1}}, "unknown skill 'b'"),
        ({"shrinkage": -1}, "shrinkage"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        ts.fit(log_of(a=["01"]), **settings)


def test_a_thin_skill_borrows_from_the_rest():
    thin = simulate(2, 3, 0.3, 0.1, guess=0, slip=1, skill="b")
    rows = pl.concat([simulate(500, 10, **TRUTH), thin])
    borrowing, alone = (ts.fit(rows, shrinkage=each).parameters["guess"] for each in (5, 0))
    assert alone[1] < 0.001 < 0.08 < borrowing[1] < borrowing[0]
    assert borrowing[0] == pytest.approx(alone[0], abs=0.003)


WIDE = {"bounds": {"guess": [0, 1], "slip": [0, 1]}}


@pytest.mark.parametrize(
    "settings", [{}, {"shrinkage": 0}, {"forgets": True}, {"guess": 0.8}, WIDE]
)
@pytest.mark.parametrize("answers", ["1100", "101010", "010101", "1111", "0000", "1", "0"])
def test_a_wrong_answer_never_gives_more_belief_than_a_right_one(answers, settings):
    log = log_of(a=[answers] * 10)
    model = ts.fit(log, **settings)
    row, p = model.parameters.row(0, named=True), predictions(model.tracer, log)
    wrong, right = beliefs_after_each_answer(model.tracer, log.curriculum)
    assert row["guess"] + row["slip"] < 1
    assert wrong <= right
    assert 0 < p.min() <= p.max() < 1


def test_one_student_with_200_000_answers():
    random = np.random.default_rng(0)
    correct = random.random(200_000) < np.where(np.arange(200_000) < 50_000, 0.25, 0.9)
    log = ts.read_log(pl.DataFrame({"student": "s", "skill": "a", "correct": correct}))
    model = ts.fit(log, shrinkage=0, restarts=3)
    assert model.parameters.select("guess", "slip").row(0) == pytest.approx((0.25, 0.1), abs=0.01)
    assert model.log_likelihood / len(log) == pytest.approx(-0.3844, abs=0.005)


def test_the_same_log_gives_the_same_fit_in_any_order():
    rows = pl.concat(simulate(50, 10, **TRUTH, skill=skill) for skill in "ab").with_row_index(
        "time"
    )
    fits = [
        ts.fit(each).to_dict()
        for each in (rows, rows, rows.sample(fraction=1, shuffle=True, seed=0))
    ]
    assert fits[0] == fits[1] == fits[2]


def test_an_answer_with_two_skills_is_predicted_once_before_either_is_updated():
    log = ts.read_log(pl.DataFrame({"student": "s", "skill": ["A~~B", "A", "B"], "correct": 1}))
    tracer = Bkt(prior={"A": 0.3, "B": 0.5}, learn=0.2, guess=0.2, slip=0.1)
    beliefs = np.array([0.4, 0.72683, 0.85455])
    assert predictions(tracer, log) == pytest.approx(0.2 + 0.7 * beliefs, abs=1e-5)


@pytest.mark.filterwarnings("ignore:.*pool is too small")
@pytest.mark.parametrize("forget", [0, 0.1])
def test_its_population_answers_as_it_predicts(forget, tmp_path):
    ts.fit(simulate(20, 5, **TRUTH), **TRUTH, forget=forget).save(tmp_path / "model.json")
    scenario = {
        "students": 3000,
        "populations": {"fitted": {"file": str(tmp_path / "model.json")}},
        "tutors": {"fixed": {"mastery": {"kind": "fixed", "attempts": 10}}},
    }
    ts.run(scenario, tmp_path / "runs.sqlite")
    refit = ts.fit(tmp_path / "runs.sqlite", forgets=True).to_dict()["parameters"]["a"]
    assert refit == pytest.approx(TRUTH | {"forget": forget}, abs=0.03)


def test_the_best_known_likelihoods_on_assistments(data):
    folder = data / "assistments-2009-three-line"
    train = ts.read_log(folder / "train.csv")
    assert ts.fit(train, shrinkage=0).log_likelihood > -127_371
    assert ts.fit(train, shrinkage=0, forgets=True).log_likelihood > -126_500
    default, unshrunk = ts.evaluate(
        train, ["bkt", "bkt shrinkage=0"], test=folder / "test.csv"
    ).scores["log_loss"]
    assert default <= unshrunk


def test_a_refit_frees_a_first_guess_and_keeps_the_other_settings():
    assert Bkt(**TRUTH, forget=0.1, restarts=3).for_refit() == Bkt(forgets=True, restarts=3)
    assert Bkt(guess=0.25).for_refit() == Bkt(guess=0.25)
