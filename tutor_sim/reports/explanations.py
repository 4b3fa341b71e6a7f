"""Classified explanations, problems and classifiers' scores, on the terminal."""

from collections.abc import Iterable, Iterator

from tutor_sim.explanations.evaluation import Scores
from tutor_sim.explanations.explainer import Classification, Reason
from tutor_sim.explanations.facts import Fact
from tutor_sim.explanations.parser import MOST_CHARACTERS
from tutor_sim.explanations.problem import Problem
from tutor_sim.reports.document import Section, Span, Table, Tone
from tutor_sim.reports.formatting import SCORE_DIGITS, number
from tutor_sim.reports.terminal import show


def show_classification(found: Classification) -> None:
    show(Span(found.question, Tone.STRONG))
    if not found.understood:
        show(
            f"The text was not understood. It must be English, of at most {MOST_CHARACTERS:,} "
            "characters, and say something in the domain's terms."
        )
        return
    show(f"Read as: {_facts(found.facts)}")
    rows = [
        (each.name, "yes" if each.stated else "", each.says, f"{each.probability:.2f}")
        for each in found.classes
    ]
    classes = Table(["class", "stated", "says", "probability"], rows, labels=3)
    show(Section(f"Classes, by {found.classifier}", [classes]))
    if found.label:
        show(f"\nLabel: {found.label}")
    for each in found.classes:
        lines = [line for reason in each.why for line in _derivation(reason, "matches")]
        show(Section(f"Why {each.name}", lines))
    for diagnosis in found.misconceptions:
        title = f"Misconception {diagnosis.name}: {diagnosis.says}"
        show(Section(title, list(_derivation(diagnosis.why, "matches"))))
    for reason in found.contradictions:
        show(Section("Contradiction", list(_derivation(reason, "denies"))))
    if not found.misconceptions:
        show("\nNo misconception found.")


def _derivation(reason: Reason, verb: str) -> Iterator[Span]:
    for rule, premises, conclusions in reason.chain:
        buggy = f", from {rule.misconception}" if rule.misconception else ""
        source = f"{_facts(premises)} → " if premises else ""
        step = f"  {source}{_facts(conclusions)}  [{rule.name}{buggy}]"
        yield Span(step, Tone.BAD if buggy else Tone.PLAIN)
    said, fact, grade = reason.match
    given = "" if reason.chain else "the given "
    yield Span(f"  The text's {said} {verb} {given}{fact}, at {grade:.2f}")


def show_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        closure = problem.closure
        rows = [
            (each.name, each.reference.text, _facts(each.pattern), ", ".join(each.skills))
            for each in problem.classes
        ]
        classes = Table(["class", "reference", "read as", "skills"], rows, labels=4)
        size = f"Closure: {len(closure.facts):,} facts, {len(closure.steps):,} rule applications"
        show(Section(f"{problem.name}: {problem.question.text}", [classes, size]))


def show_scores(scores: Scores) -> None:
    headers = ["classifier", "recall", "precision", "F", "95% low", "high", "micro F"]
    classifiers = Table(headers, scores.classifiers.rows())
    show(Section(f"{scores.answers:,} answers: {scores.method}", [classifiers]))
    if scores.labels:
        macro = number(scores.labels["macro_f1"], SCORE_DIGITS)
        weighted = number(scores.labels["weighted_f1"], SCORE_DIGITS)
        show(f"\nLabels, by combined: macro F1 {macro}, weighted F1 {weighted}")


def _facts(facts: Iterable[Fact]) -> str:
    return "; ".join(map(str, facts)) or "no facts"
