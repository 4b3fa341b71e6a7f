"""Domain, problems and answers files, good and bad."""

from pathlib import Path

import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.base.errors import InputError, InputWarning
from tutor_sim.explanations.files import read_answers

DOMAIN = """
[types]
thing = {things}
[predicates]
p = {{ of = ["thing"] }}
q = {{ of = ["thing", "thing", "thing", "thing"] }}
[lexicon]
"p(_)" = "pretty"
[rules.harmless]
when = "p(X)"
then = "q(X, X, X, X)"
[rules.runaway]
when = {when}
then = "q(W, X, Y, Z)"
[problems.only]
question = "Why?"
givens = {givens}
classes.one = "It is pretty."
"""


@pytest.mark.parametrize(
    ("count", "more"), [(9, []), (200, []), (40, ["not p(W)"])], ids=["facts", "tries", "fruitless"]
)
def test_an_exploding_closure_names_its_rule(cli, count, more):
    things = [f"x{number}" for number in range(count)]
    when = ["p(W)", "p(X)", "p(Y)", "p(Z)", *more]
    text = DOMAIN.format(things=things, when=when, givens=[f"p({thing})" for thing in things])
    Path("big.toml").write_text(text)
    printed = cli("explain", "classify", "big.toml", "--problem", "only", "pretty")
    assert printed.code == 2
    assert "big.toml: in problem 'only', the closure passed" in printed.err
    assert "'runaway'" in printed.err


def test_a_domains_faults_are_reported_together(tmp_path):
    text = DOMAIN.format(things=["x"], when=["p(X)"], givens=["pp(x)", "p(y)", "p(x, x)", "p"])
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match="has 7 problems") as error:
        ts.load_explainer(tmp_path / "bad.toml")
    for fault in (
        "rules.runaway.then: unknown variable 'W'",
        "problems.only.givens: unknown predicate 'pp'. Did you mean 'p'?",
        "unknown thing 'y'",
        "does not have the arguments of p(thing)",
        "'p' is not a fact",
    ):
        assert fault in str(error.value)


def test_a_teacher_adds_a_problem_in_plain_sentences(cli):
    Path("problems.csv").write_text(
        "Problem;Question;Class;Reference\n"
        "hall;Why is the hall dark?;fault;[bold]Lamp E has blown\n"
        "hall;;switch;Switch W is open\n"
    )
    arguments = "circuits", "--problems", "problems.csv"
    printed = cli("explain", "classify", *arguments, "--problem", "hall", "e is broken", "--json")
    assert [each["name"] for each in printed.json["classes"] if each["stated"]] == ["fault"]
    assert "[bold]Lamp E has blown" in cli("explain", "problems", *arguments).out


def test_a_reference_outside_the_lexicon_is_pointed_out(tmp_path):
    (tmp_path / "p.csv").write_text("problem,question,class,reference\np,Why?,c,Owls hoot\n")
    with pytest.warns(InputWarning, match="no fact in 'Owls hoot'"):
        ts.load_explainer("circuits", problems=tmp_path / "p.csv")


def test_a_workbook_gives_the_same_answers(answers_file, answers, circuits, tmp_path):
    pl.read_csv(answers_file).write_excel(tmp_path / "answers.xlsx", position="B3")
    again = read_answers(tmp_path / "answers.xlsx", circuits.problems)
    assert [(a.reading.sentence, *a[1:]) for a in again] == [
        (a.reading.sentence, *a[1:]) for a in answers
    ]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("torhc,s,dark,,wrong", "row 3: unknown problem 'torhc'. Did you mean 'torch'?"),
        ("torch,s,dark,gap; gaps,correct", "row 3: in torch, unknown class 'gaps'"),
        ("torch,,dark,,wrong", "row 3 has no student"),
        ("torch,s,dark,,", "row 3 has no label"),
    ],
)
def test_a_bad_answer_names_its_row(cli, row, fault):
    Path("a.csv").write_text(f"problem,student,text,classes,label\ntorch,s,,,wrong\n{row}\n")
    printed = cli("explain", "evaluate", "circuits", "--answers", "a.csv")
    assert printed.code == 2
    assert f"a.csv: {fault}" in printed.err


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("Hall,Why?,two,It is open", "problem 'Hall' is spelled 'hall' on an earlier row"),
        ("hall,How?,two,It is open", "problem 'hall' has another question"),
        ("hall,Why?,one,It is open", "class 'one' already has another reference"),
    ],
)
def test_a_bad_problem_names_its_row(cli, row, fault):
    Path("p.csv").write_text(f"problem,question,class,reference\nhall,Why?,one,D is dead\n{row}\n")
    printed = cli("explain", "problems", "circuits", "--problems", "p.csv")
    assert printed.code == 2
    assert f"p.csv: row 3: {fault}" in printed.err


def test_the_manuals_domain_works(tmp_path):
    page = (Path(__file__).parents[2] / "docs/explanations.md").read_text("utf-8")
    (tmp_path / "pond.toml").write_text(page.partition("## Domain files")[2].split("```")[1][4:])
    explainer = ts.load_explainer(tmp_path / "pond.toml")
    found = explainer.classify("pond", "The trunk stays afloat because it is less dense")
    assert set(found.stated) == {"outcome", "reason"}
    assert explainer.evidence("pond", "It goes under").misconceptions == ("heavy-sinks",)
