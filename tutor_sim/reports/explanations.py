"""Classified explanations, problems and classifiers' scores, on the terminal."""

from collections.abc import Iterable

from tutor_sim.explanations.evaluation import Scores
from tutor_sim.explanations.explainer import Classification, Reason
from tutor_sim.explanations.facts import Fact
from tutor_sim.explanations.parser import MOST_CHARACTERS
from tutor_sim.explanations.problem import Problem
from tutor_sim.reports.terminal import heading, plain, show, table


def show_classification(found: Classification) -> None:
    show(plain(found.question, "bold"))
    if not found.understood:
        show(
            f"The text was not understood. It must be English, of at most {MOST_CHARACTERS:,} "
            "characters, and say something in the domain's terms."
        )
        return
    show(f"Read as: {_facts(found.facts)}", heading(f"Classes, by {found.classifier}"))
    rows = [
        (each.name, "yes" if each.stated else "", each.says, f"{each.probability:.2f}")
        for each in found.classes
    ]
    show(table(["class", "stated", "says", "probability"], rows, labels=3))
    if found.label:
        show(f"\nLabel: {found.label}")
    for each in found.classes:
        if each.why:
            show(heading(f"Why {each.name}"))
            for reason in each.why:
                _show_reason(reason, "matches")
    for diagnosis in found.misconceptions:
        show(heading(f"Misconception {diagnosis.name}: {diagnosis.says}"))
        _show_reason(diagnosis.why, "matches")
    for reason in found.contradictions:
        show(heading("Contradiction"))
        _show_reason(reason, "denies")
    if not found.misconceptions:
        show("\nNo misconception found.")


def _show_reason(reason: Reason, verb: str) -> None:
    for rule, premises, conclusions in reason.chain:
        buggy = f", from {rule.misconception}" if rule.misconception else ""
        source = f"{_facts(premises)} → " if premises else ""
        show(plain(f"  {source}{_facts(conclusions)}  [{rule.name}{buggy}]", buggy and "red"))
    said, fact, grade = reason.match
    given = "" if reason.chain else "the given "
    show(f"  The text's {said} {verb} {given}{fact}, at {grade:.2f}")


def show_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        closure = problem.closure
        show(heading(f"{problem.name}: {problem.question.text}"))
        rows = [
            (each.name, each.reference.text, _facts(each.pattern), ", ".join(each.skills))
            for each in problem.classes
        ]
        show(table(["class", "reference", "read as", "skills"], rows, labels=4))
        show(f"Closure: {len(closure.facts):,} facts, {len(closure.steps):,} rule applications")


def show_scores(scores: Scores) -> None:
    show(heading(f"{scores.answers:,} answers: {scores.method}"))
    headers = ["classifier", "recall", "precision", "F", "95% low", "high", "micro F"]
    show(table(headers, scores.classifiers.rows()))
    if scores.labels:
        macro, weighted = scores.labels["macro_f1"], scores.labels["weighted_f1"]
        show(f"\nLabels, by combined: macro F1 {macro:.4f}, weighted F1 {weighted:.4f}")


def _facts(facts: Iterable[Fact]) -> str:
    return "; ".join(map(str, facts)) or "no facts"
