"""Users' own parts that choose items, look up skills, and hold arrays or estimators."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import tutor_sim as ts
from tutor_sim.base.stored_values import encode
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.replay import predictions
from tutor_sim.tutors.tutor import BatchTutor

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.base.errors.InputWarning")

COURSE = ts.Curriculum(skills=("a", "b"), items=("1", "2", "3"), item_skills=((0,), (1,), (1, 0)))
WHO, NOW = np.arange(1), np.zeros(1)


def scenario(tutor):
    return {
        "students": 30,
        "pilot": {"students": 30},
        "curriculum": {"skills": 2, "items_per_skill": 3},
        "populations": {"p": "bkt"},
        "tutors": {"t": {"mastery": "streak"} | tutor},
    }


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    db = tmp_path_factory.mktemp("plug-ins") / "runs.sqlite"
    ts.run(scenario({}), db)
    return ts.read_log(db)


class Always(ts.Sequencer):
    item: Any = 0

    def choose(self, view, who, now):
        return view.practise_item(who, [self.item] * len(who))


class LastOfEachPool(ts.Sequencer):
    def choose(self, view, who, now):
        last = [self.curriculum.pool(skill)[-1] for skill in range(len(self.curriculum.skills))]
        return view.practise_item(who, np.append(last, -1)[view.first_open[who]])


def started(item, **settings):
    tutor = BatchTutor(sequencer=Always(item=item), mastery="streak", **settings)
    return tutor.start(COURSE, Roster(["ada"]))


def test_the_q_matrix_has_each_items_skills():
    assert COURSE.q_matrix.tolist() == [[True, False], [False, True], [True, True]]


def test_the_chosen_items_are_the_ones_answered(tmp_path):
    ts.check(LastOfEachPool())
    ts.run(scenario({"sequencer": LastOfEachPool()}), db := tmp_path / "runs.sqlite")
    items = ts.read_log(db).to_frame()["item"].cast(str)
    assert items.n_unique() == 2
    assert items.str.ends_with(".3").all()
    with ts.Tutor.from_run(db, "t") as live:
        assert live.next("ada").item == items[0]


def test_an_item_is_chosen_for_a_skill_that_is_open_or_else_under_its_cap():
    tutor = started(2, max_attempts=5)
    assert tutor.choose(WHO, NOW).skill == [1]
    tutor.state["status"][0, 1] = ts.Status.MASTERED
    assert tutor.choose(WHO, NOW).skill == [0]
    tutor.state["status"][0, 0], tutor.state["attempts"][0, 1] = ts.Status.MASTERED, 5
    choices = tutor.choose(WHO, NOW)
    assert (choices.action, choices.skill, choices.item) == ([Action.PRACTISE], [0], [2])
    tutor.state["attempts"][0, 0] = 5
    assert tutor.choose(WHO, NOW).action == [Action.DONE]


def test_no_item_means_done():
    assert started(-1).choose(WHO, NOW).action == [Action.DONE]


@pytest.mark.parametrize(
    ("item", "message"), [(3, "from 0 to 2, not 3"), (-2, "not -2"), ("1", "whole numbers")]
)
def test_an_item_that_does_not_exist_is_refused(item, message):
    with pytest.raises(ts.InputError, match=f"item must.*{message}"):
        started(item).choose(WHO, NOW)


class Holder(ts.Tracer):
    """Predicts each item's share right, from an array."""

    shares: np.ndarray | None = None
    extra: Any = None

    @property
    def needs_fit(self):
        return self.shares is None

    def fit(self, log):
        rights = np.bincount(log.item, log.correct, len(log.curriculum.items))
        return self.model_copy(update={"shares": (rights + 1) / (log.item_counts + 2)})

    def predict(self, who, item, now):
        return self.shares[item]

    def belief(self, who, skill, now):
        return np.zeros(len(who))

    def observe(self, who, item, correct, now):
        pass


def test_arrays_are_saved_and_loaded_exactly(log, tmp_path):
    arrays = [np.float32([[0.1, np.nan, np.inf]]).T, np.zeros((0, 3), bool), np.array(["é", "b"])]
    model = ts.fit(log, Holder(extra={"arrays": arrays, "count": np.int64(3)}))
    model.save(tmp_path / "model.json")
    loaded = ts.load_model(tmp_path / "model.json").tracer
    assert np.array_equal(predictions(loaded, log), predictions(model.tracer, log))
    assert loaded.extra["count"] == 3
    for found, given in zip(loaded.extra["arrays"], arrays, strict=True):
        np.testing.assert_array_equal(found, given, strict=True)


def test_a_tracer_with_arrays_is_checked_scored_run_and_served(log, tmp_path):
    ts.check(Holder())
    fitted = Holder().fit(log)
    assert ts.evaluate(log, [Holder(), fitted], folds=2).to_dict()
    for number, tracer in enumerate((Holder(), fitted)):
        ts.run(scenario({"tracer": tracer}), db := tmp_path / f"{number}.sqlite")
        assert ts.evaluate(db).to_dict()
    with ts.Tutor.from_run(db, "t", log=tmp_path / "live.sqlite") as live:
        live.observe("ada", live.next("ada").item, True)
        live.save(tmp_path / "tutor.json")
        assert (
            ts.Tutor.load(tmp_path / "tutor.json").next("bo").p_correct == live.next("bo").p_correct
        )


def test_an_array_can_be_changed_in_a_scenario(log):
    loaded = ts.load_scenario(scenario({"tracer": Holder().fit(log)}))
    changed = loaded.changed({"tutors.t.tracer.shares": np.zeros(6)})
    assert not changed.tutors["t"].tracer.shares.any()


@pytest.mark.parametrize("damage", [lambda text: text[:-12], lambda text: "?" + text, len])
def test_a_damaged_array_is_refused(log, tmp_path, damage):
    ts.fit(log, Holder()).save(path := tmp_path / "model.json")
    saved = json.loads(path.read_text())
    saved["tracer"]["shares"] = {key: damage(text) for key, text in encode(np.ones(6)).items()}
    path.write_text(json.dumps(saved))
    with pytest.raises(ts.InputError, match=r"(?s)model.json.*tracer: a stored array is damaged"):
        ts.load_model(path)


class WithEstimator(Holder):
    estimator: LogisticRegression | None = None

    def fit(self, log):
        estimator = LogisticRegression().fit(log.item[:, None], log.correct)
        return super().fit(log).model_copy(update={"estimator": estimator})

    def predict(self, who, item, now):
        return self.estimator.predict_proba(item[:, None])[:, 1]


def test_an_estimator_is_scored_but_never_saved(log, tmp_path):
    assert ts.evaluate(log, WithEstimator(estimator=LogisticRegression()), folds=2).to_dict()
    ts.fit(log, Holder()).save(path := tmp_path / "model.json")
    before = path.read_bytes()
    for saving in (
        lambda: ts.fit(log, WithEstimator()).save(path),
        lambda: ts.check(WithEstimator()),
        lambda: ts.run(scenario({"tracer": WithEstimator()}), tmp_path / "runs.sqlite"),
    ):
        message = (
            r"estimator of the tracer .*WithEstimator holds a LogisticRegression.*pickle.*coef_"
        )
        with pytest.raises(ts.InputError, match=message):
            saving()
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("value", "what"),
    [
        (np.array([None]), "an array of objects"),
        (RandomForestClassifier(2).fit([[0], [1]], [0, 1]), "a RandomForestClassifier"),
        (np.mean, "a "),
    ],
    ids=["objects", "forest", "function"],
)
def test_what_cannot_be_saved_is_found_inside_a_setting(log, tmp_path, value, what):
    with pytest.raises(ts.InputError, match=f"setting extra.a.1 of the tracer .* holds {what}"):
        ts.fit(log, Holder(extra={"a": [1, value]})).save(tmp_path / "model.json")


class Undeclared(Holder):
    def fit(self, log):
        fitted = super().fit(log)
        fitted.estimator_ = LogisticRegression()
        return fitted


class Cached(Holder):
    @cached_property
    def half(self):
        return 0.5

    def fit(self, log):
        assert self.half
        return super().fit(log)


def test_an_attribute_that_would_be_lost_is_refused_but_not_a_cached_one(log):
    with pytest.raises(
        ts.InputError, match=r"Undeclared.estimator_ is not a setting.*`estimator: "
    ):
        ts.fit(log, Undeclared())
    assert ts.fit(log, Cached()).responses == len(log)
