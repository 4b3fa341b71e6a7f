from collections import Counter

import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.data.evidence import Explaining


@pytest.fixture(scope="module")
def explainer():
    return ts.load_explainer("pumpkin")


@pytest.mark.parametrize("domain", ["circuits", "pumpkin"])
def test_each_shipped_reference_states_its_class_and_no_fault(domain):
    explainer = ts.load_explainer(domain)
    for problem in explainer.problems.values():
        for each in problem.classes:
            found = explainer.classify(problem.name, each.reference.text)
            assert each.name in found.stated
            assert each.skills
            assert (found.misconceptions, found.contradictions) == ((), ())


def test_a_sentence_states_several_classes(explainer):
    text = "No horizontal force acts, so it keeps its forward speed and lands back in my hands"
    stated = explainer.classify("pumpkin", text).stated
    assert {"steady-pumpkin", "lands-in-hands"} <= set(stated)


def test_a_misconception_comes_with_its_chain(cli):
    arguments = "explain", "classify", "pumpkin", "--problem", "pumpkin", "It lands behind me"
    [found] = cli(*arguments, "--json").json["misconceptions"]
    assert found["name"] == "motion-needs-force"
    *_, buggy, last = found["why"]["chain"]
    assert (buggy["rule"], buggy["misconception"]) == ("unpushed-bodies-slow", found["name"])
    assert buggy["to"] in last["from"]
    assert last["to"] == found["why"]["said"] == "behind(pumpkin, runner)"
    assert "[unpushed-bodies-slow, from motion-needs-force]" in cli(*arguments).out


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("its forward speed is zero", ["release-stops-motion"]),
        ("my hand still acts on it", ["impetus"]),
        ("it does not land behind me", []),
        ("if it slowed down it would land behind me", []),
    ],
)
def test_diagnosis(explainer, text, names):
    assert [each.name for each in explainer.classify("pumpkin", text).misconceptions] == names


def test_the_shortest_chain_names_the_misconception():
    found = ts.load_explainer("circuits").classify("torch", "an open switch lets current flow")
    assert [each.name for each in found.misconceptions] == ["open-means-on"]


@pytest.mark.parametrize("kind", ["bn-untrained", "bn-shared", "combined"])
def test_text_that_is_not_understood_is_no_evidence(kind, answers_file):
    explainer = ts.load_explainer("circuits", answers=answers_file, classifier=kind)
    assert explainer.classify("headlamps", "they are in parallel").stated == ["two-paths"]
    for text in [
        "",
        " \n",
        "?!",
        "Sorry, I really can't say",
        "they are in parallel " * 100_000,
        "Las lámparas D y E están en circuitos separados",
        "Die Lampen D und E sind parallel geschaltet",
        "Les lampes D et E sont sur un circuit différent",
        "两个灯泡是并联的",
    ]:
        found = explainer.classify("headlamps", text)
        assert (found.understood, found.classes, found.misconceptions) == (False, (), ()), text
        assert explainer.evidence("headlamps", text) is None


def test_the_command_says_not_understood(cli):
    printed = cli("explain", "classify", "circuits", "--problem", "torch", "")
    assert printed.code == 0
    assert "not understood" in printed.out


def test_evidence_points_the_right_way(explainer):
    right = explainer.evidence("pumpkin", "Gravity is the only force on it")
    assert right.skills["forces"] == pytest.approx((0.65 * 0.75 + 0.35 / 8, 0.15 * 0.75 + 0.85 / 8))
    assert right.misconceptions == ()
    wrong = explainer.evidence("pumpkin", "it slows down")
    assert wrong.misconceptions == ("motion-needs-force",)
    assert wrong.skills["second-law"].known < wrong.skills["second-law"].unknown / 2


def test_likelihoods_sum_to_one_and_fade_with_error():
    ratios = []
    for error in (0, 0.25, 2 / 3):
        table = [Explaining(error=error).likelihoods(v) for v in ("right", "wrong", "silent")]
        assert [sum(column) for column in zip(*table, strict=True)] == pytest.approx([1, 1])
        ratios.append(table[0].known / table[0].unknown)
    assert ratios[0] == pytest.approx(0.65 / 0.15)
    assert ratios[0] > ratios[1] > ratios[2] == pytest.approx(1)


def test_misconceptions_fall_on_beetles_contradictory_answers(data):
    explainer = ts.load_explainer("circuits", problems=data / "beetle/problems.csv")
    answers = pl.read_csv(data / "beetle/answers.csv")["problem", "text", "label"]
    labels = Counter(
        label
        for problem, text, label in answers.iter_rows()
        if explainer.classify(problem, text).misconceptions
    )
    assert labels["contradictory"] > max(150, 0.7 * labels.total())
