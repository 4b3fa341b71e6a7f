import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.explanations.classifier import Prediction
from tutor_sim.explanations.evaluation import class_scores, folds_of
from tutor_sim.explanations.kinds import KINDS, new_classifier
from tutor_sim.explanations.problem import Answer
from tutor_sim.explanations.similar_answers import SimilarAnswers


def classes(kind, problem, text, answers=(), threshold=0.7):
    return new_classifier(kind, threshold).fit(answers).predict([problem.read(text)])[0].classes


def test_only_radius1_reaches_a_class_one_inference_away(circuits):
    problem, text = circuits.problems["meter"], "7 and 8 are not joined"
    assert classes("direct", problem, text) == classes("radius0", problem, text) == set()
    assert "gap" in classes("radius1", problem, text)


def test_the_threshold_decides_a_vague_match(pumpkin):
    problem, text = pumpkin.problems["pumpkin"], "it has the same speed as me"
    assert classes("direct", problem, text) == {"same-velocity"}
    assert classes("direct", problem, text, threshold=0.9) == set()


def test_scores_follow_their_definition():
    true, given = ["", "", "a", "ab", "a"], ["", "a", "a", "a", "abc"]
    scores = class_scores(
        [Answer(None, "", frozenset(each)) for each in true],
        [Prediction([], frozenset(each)) for each in given],
        range(5),
    )
    recall, precision = (1 + 0 + 1 + 1 / 2 + 1) / 5, (1 + 0 + 1 + 1 + 1 / 3) / 5
    assert (scores["recall"], scores["precision"]) == pytest.approx((recall, precision))
    assert scores["f"] == pytest.approx(2 * recall * precision / (recall + precision))
    assert scores["micro_f"] == pytest.approx(2 * 3 / (4 + 6))
    assert scores["low"] < scores["f"] < scores["high"]


@pytest.mark.parametrize(
    ("by", "unit"), [("student", lambda a: a.student), ("problem", lambda a: a.reading.problem)]
)
def test_folds_keep_units_apart(answers, by, unit):
    splits = list(folds_of(answers, 2, by))
    assert sum(len(test) for _, test in splits) == len(answers)
    for train, test in splits:
        assert set(map(unit, train)).isdisjoint(map(unit, test))


def test_a_memory_leaves_each_answer_out_as_a_refit_would():
    rng = np.random.default_rng(0)
    pieces = [frozenset(map(str, rng.integers(12, size=5))) for _ in range(15)]
    targets = rng.integers(2, size=(15, 3)).astype(float)
    for at, scores in enumerate(SimilarAnswers(pieces, targets).left_out):
        others = SimilarAnswers(pieces[:at] + pieces[at + 1 :], np.delete(targets, at, axis=0))
        assert scores == pytest.approx(others.scores(pieces[at]))


def test_evaluate_scores_every_classifier(cli, answers_file):
    result = cli(
        "explain", "evaluate", "circuits", "--answers", answers_file, "--folds", 2, "--json"
    ).json
    f = {row["kind"]: row["f"] for row in result["classifiers"]}
    assert list(f) == list(KINDS)
    assert f["majority"] == 0.5
    assert min(f["tfidf"], f["combined"], result["labels"]["weighted_f1"]) > 0.9


def test_combined_needs_no_labels_and_finds_several_classes(circuits, answers):
    problem = circuits.problems["fairy-lights"]
    text = "lamp d makes a gap, and d and e share one loop"
    both = Answer(problem.read(text), "", frozenset(["gap", "one-path"]))
    train = [answer._replace(label=None) for answer in answers] + [both] * 12
    [prediction] = new_classifier("combined", 0.7).fit(train).predict([problem.read(text)])
    assert (prediction.classes, prediction.label) == (both.classes, None)


def test_combined_carries_over_to_beetle_problems_that_it_has_not_seen(data, tmp_path):
    header, *rows = (data / "beetle/answers.csv").read_text().splitlines()
    names = sorted({row.partition(",")[0] for row in rows})
    for file, own in (("train.csv", names[::3]), ("test.csv", names[1::3])):
        kept = [row for row in rows if row.partition(",")[0] in own]
        (tmp_path / file).write_text("\n".join([header, *kept]))
    scores = ts.evaluate_explanations(
        "circuits",
        problems=data / "beetle/problems.csv",
        answers=tmp_path / "train.csv",
        test=tmp_path / "test.csv",
        classifiers=["tfidf", "combined"],
    )
    tfidf, combined = scores.classifiers["f"]
    assert combined > max(tfidf + 0.04, 0.72)
    assert scores.labels["weighted_f1"] > 0.6
