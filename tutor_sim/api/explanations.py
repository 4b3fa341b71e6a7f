"""Classifying written explanations. The work is imported on first use, as few commands need it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tutor_sim.base.errors import argument
from tutor_sim.base.errors import InputError
from tutor_sim.data.evidence import Evidence

if TYPE_CHECKING:
    from tutor_sim.explanations.evaluation import Scores
    from tutor_sim.explanations.explainer import Explainer

__all__ = ["Evidence", "evaluate_explanations", "load_explainer"]

_ENOUGH_FOR_TREES = 300


def load_explainer(
    domain: str | Path,
    *,
    problems: str | Path | None = None,
    answers: str | Path | None = None,
    classifier: str | None = None,
    threshold: float = 0.7,
    encoding: str = "utf-8",
) -> "Explainer":
    """A domain, by name or file, with more problems and labelled answers to train on, if any.

    The classifier is `combined` given 300 answers or more, and otherwise `bn-shared`.
    """
    from tutor_sim.explanations.domain import load_domain
    from tutor_sim.explanations.explainer import Explainer
    from tutor_sim.explanations.files import read_answers, read_problems
    from tutor_sim.explanations.kinds import new_classifier

    loaded = load_domain(domain)
    every = {**loaded.problems, **(read_problems(problems, loaded, encoding) if problems else {})}
    examples = read_answers(answers, every, encoding) if answers else []
    default = "combined" if len(examples) >= _ENOUGH_FOR_TREES else "bn-shared"
    chosen = new_classifier(classifier or default, threshold)
    if chosen.needs_answers and not examples:
        raise InputError(f"{chosen.kind} must be trained: give it labelled answers with {argument('answers')}")
    return Explainer(loaded, every, chosen.fit(examples))


def evaluate_explanations(
    domain: str | Path,
    *,
    answers: str | Path,
    problems: str | Path | None = None,
    test: str | Path | None = None,
    folds: int | None = None,
    by: str = "student",
    classifiers: Sequence[str] = (),
    threshold: float = 0.7,
    encoding: str = "utf-8",
) -> "Scores":
    """Score classifiers (all, by default) on a test file, or on 5 folds of students or problems."""
    from tutor_sim.explanations.evaluation import folds_of, score
    from tutor_sim.explanations.files import read_answers
    from tutor_sim.explanations.kinds import KINDS, new_classifier

    if test and folds is not None:
        raise InputError(f"give either {argument('test')} or {argument('folds')}, not both")
    chosen = [new_classifier(kind, threshold) for kind in dict.fromkeys(classifiers or KINDS)]
    every = load_explainer(domain, problems=problems, encoding=encoding).problems
    train = read_answers(answers, every, encoding)
    if test:
        return score(chosen, [(train, read_answers(test, every, encoding))], by, "held-out file")
    splits = list(folds_of(train, 5 if folds is None else folds, by))
    return score(chosen, splits, by, f"{len(splits)} folds by {by}")
