"""What must hold of each tracer once it is fitted, beyond the conformance checks."""

import json
from functools import cache

import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.students.ability_bkt import AbilityBktStudents
from tutor_sim.tracers.packed import Packed
from tutor_sim.tracers.replay import predictions

# "a.1" is listed twice, under two taggings.
COURSE = Curriculum(
    skills=("a", "b", "c"),
    items=("a.1", "a.2", "b.1", "b.2", "c.1", "c.2", "a.1"),
    item_skills=((0,), (0,), (1,), (1,), (2,), (2,), (0, 1)),
)
STUDENTS = AbilityBktStudents(prior=0.4, difficulty={"a.1": 0.5, "b.2": -0.5})
FAMILIES = ["ability-bkt", "irt", "elo", "lkt", "boosted", "dkt"]
QUICK = {"dkt": {"units": 16, "epochs": 20}}


@pytest.fixture(scope="module")
def fitted(practised):
    log = practised(STUDENTS, COURSE, 250, 36)
    return cache(lambda kind: ts.fit(log, kind, **QUICK.get(kind, {})))


@pytest.mark.parametrize("kind", ts.Tracer.kinds())
def test_flipping_any_answer_changes_no_prediction_at_or_before_it(fitted, tabled, kind):
    random = np.random.default_rng(1)
    item, answers, time = random.integers(7, size=40), random.random(40) < 0.6, 600 * np.arange(40)
    flips = np.vstack([np.eye(40, dtype=bool), np.zeros(40, bool)])
    log = tabled(COURSE, item, answers ^ flips, time)
    *flipped, original = predictions(fitted(kind).tracer, log).reshape(41, 40)
    changed = np.array(flipped) != original
    assert not np.tril(changed).any()
    assert changed.any() == (kind not in ("always-correct", "bernoulli", "logistic", "afm"))


@pytest.mark.parametrize(
    "kind", ["ability-bkt", "elo", "pfa", "das3h", "best-lr", "boosted", "dkt"]
)
def test_a_belief_of_95_per_cent_is_reached_and_mostly_right(fitted, kind):
    roster, who, now = Roster.numbered(range(1000, 1500)), np.arange(500), np.zeros(500)
    students, tracer = STUDENTS.start(COURSE, roster), fitted(kind).tracer.start(COURSE, roster)
    knew = []
    for item in np.arange(40) % 6:
        asked, skill = np.full_like(who, item), np.full_like(who, 2)
        tracer.observe(who, asked, students.respond(who, asked, now[who])[0], now[who])
        mastered = tracer.belief(who, skill, now[who]) >= 0.95
        knew += students.known(who, skill, now[who])[mastered].tolist()
        who = who[~mastered]
    assert len(knew) > 280
    assert np.mean(knew) > 0.85


@pytest.mark.parametrize("kind", FAMILIES)
def test_unseen_items_and_skills_get_pooled_predictions(fitted, tabled, kind):
    course = Curriculum(skills=("new", "b"), items=("p", "q"), item_skills=((0,), (1,)))
    log = tabled(course, [[0] * 6, [0] * 6, [1] * 6, [1] * 6], [[0] * 6, [1] * 6] * 2)
    last = predictions(fitted(kind).tracer, log).reshape(2, 2, 6)[..., -1]
    assert (last[:, 0] + 0.15 < last[:, 1]).all()


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("correct", [[[1]], [[1, 1, 1]] * 200, [[0, 0, 0]] * 6], ids=len)
def test_thin_logs_give_predictions_on_the_right_side_and_short_of_certain(tabled, kind, correct):
    log = tabled(COURSE, 0, correct)
    model = ts.fit(log, kind, **QUICK.get(kind, {}))
    error = np.abs(predictions(model.tracer, log) - log.correct)
    assert ((error > 0) & (error < 0.5)).all()


@pytest.mark.parametrize("kind", ["ability-bkt", "irt"])
def test_200_000_answers_do_not_underflow(tabled, kind):
    correct = np.append(np.zeros(100_000), np.ones(100_000))
    tracer = ts.Tracer.of_kind(kind)().fit(tabled(COURSE, 0, [correct]))
    p_correct = predictions(tracer, tabled(COURSE, 0, [correct[99_000:102_000]]))
    assert 0 < p_correct[999] < p_correct[-1] < 1


def places(tree, path=()):
    """The paths into a JSON value, with only the first few entries of each list or long table."""
    yield path
    if isinstance(tree, dict | list):
        for key in [*tree][:6] if isinstance(tree, dict) else range(len(tree))[:1]:
            yield from places(tree[key], (*path, key))


def damages(value):
    if isinstance(value, dict) and "float32" in value:
        table = Packed(**value).unpack()
        tables = table[1:], table.T, table.ravel(), table + 1e6, table - 1e6, table[..., :0]
        return [Packed.of(each).model_dump() for each in tables]
    if isinstance(value, dict):
        return [{}]
    return [value[1:], value * 2] if isinstance(value, list | str) else [-1e300, 1e300, 0]


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_damaged_file_is_refused_or_still_gives_probabilities(fitted, tabled, tmp_path, kind):
    path, log, refused = (
        tmp_path / "model.json",
        tabled(COURSE, np.arange(7), [[1, 0] * 3 + [1]]),
        0,
    )
    fitted(kind).save(path)
    whole = json.loads(path.read_text())
    for *parents, key in places(whole["tracer"]["fitted"], ("tracer", "fitted")):
        owner = whole
        for parent in parents:
            owner = owner[parent]
        sound = owner[key]
        for owner[key] in damages(sound):
            path.write_text(json.dumps(whole))
            try:
                p_correct = predictions(ts.load_model(path).tracer, log)
            except ts.InputError:
                refused += 1
            else:
                assert ((p_correct >= 0) & (p_correct <= 1)).all(), (*parents, key)
        owner[key] = sound
    assert refused
