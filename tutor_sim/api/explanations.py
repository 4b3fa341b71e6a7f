"""Classifying written explanations."""

from collections.abc import Sequence
from pathlib import Path

from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.evidence import Evidence
from tutor_sim.explanations.domain import load_domain
from tutor_sim.explanations.evaluation import Scores, folds_of, score
from tutor_sim.explanations.explainer import Classification, Explainer
from tutor_sim.explanations.files import read_answers, read_problems
from tutor_sim.explanations.kinds import KINDS, new_classifier

__all__ = [
    "Classification",
    "Evidence",
    "Explainer",
    "Scores",
    "evaluate_explanations",
    "load_explainer",
]

_ENOUGH_FOR_TREES = 300


def load_explainer(
    domain: str | Path,
    *,
    problems: str | Path | None = None,
    answers: str | Path | None = None,
    classifier: str | None = None,
    threshold: float = 0.7,
    encoding: str = "utf-8",
) -> Explainer:
    """Prepare to read students' written explanations in one domain.

    Parameters
    ----------
    domain
        A TOML file, or a shipped domain: "circuits" or "pumpkin".
    problems
        A file of more problems, with the columns problem, question, class and reference.
    answers
        A file of labelled answers to train on: problem, student, text, classes and any label.
    classifier
        Its kind. By default "combined" given 300 answers or more, and otherwise "bn-shared".
    threshold
        The similarity, from 0 to 1, at which two facts match.
    encoding
        The encoding of the problems and answers files.

    Examples
    --------
    >>> list(ts.load_explainer("pumpkin").problems)
    ['pumpkin', 'drop']
    """

    loaded = load_domain(domain)
    every = {**loaded.problems, **(read_problems(problems, loaded, encoding) if problems else {})}
    examples = read_answers(answers, every, encoding) if answers else []
    default = "combined" if len(examples) >= _ENOUGH_FOR_TREES else "bn-shared"
    chosen = new_classifier(classifier or default, threshold)
    if chosen.needs_answers and not examples:
        raise InputError(
            f"{chosen.kind} must be trained: give it labelled answers with {argument('answers')}"
        )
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
) -> Scores:
    """Score the classifiers of explanations on held-out answers.

    Parameters
    ----------
    domain, answers, problems, threshold, encoding
        As for `load_explainer`.
    test
        A file of labelled answers to score on, after training on all of `answers`.
    folds
        The number of folds for cross-validation, if there is no `test`. By default, 5.
    by
        What the folds and the bootstrap keep whole: "student" or "problem".
    classifiers
        The kinds to score. By default, all.

    Examples
    --------
    >>> import polars as pl
    >>> answers = {"problem": "pumpkin", "student": ["ada", "bo"], "text": "Dunno", "classes": ""}
    >>> pl.DataFrame(answers).write_csv("a.csv")
    >>> scores = ts.evaluate_explanations("pumpkin", answers="a.csv", folds=2, classifiers=["bn"])
    >>> scores.method
    '2 folds by student'
    """

    if test and folds is not None:
        raise InputError(f"give either {argument('test')} or {argument('folds')}, not both")
    chosen = [new_classifier(kind, threshold) for kind in dict.fromkeys(classifiers or KINDS)]
    every = load_explainer(domain, problems=problems, encoding=encoding).problems
    train = read_answers(answers, every, encoding)
    if test:
        return score(chosen, [(train, read_answers(test, every, encoding))], by, "held-out file")
    splits = list(folds_of(train, 5 if folds is None else folds, by))
    return score(chosen, splits, by, f"{len(splits)} folds by {by}")
