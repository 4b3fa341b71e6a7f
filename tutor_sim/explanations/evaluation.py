"""Scoring classifiers on held-out answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from sklearn.metrics import f1_score

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.errors import InputError, argument, unknown
from tutor_sim.explanations.classifier import Classifier, Prediction
from tutor_sim.explanations.problem import Answer
from tutor_sim.stats.intervals import bootstrap_bounds

RESAMPLES = 2_000
UNITS: dict[str, Callable[[Answer], str]] = {
    "student": lambda answer: answer.student,
    "problem": lambda answer: answer.reading.problem.name,
}

Split = tuple[Sequence[Answer], Sequence[Answer]]


@dataclass(frozen=True)
class Scores:
    """How well each classifier read held-out answers, from `evaluate_explanations`.

    Examples
    --------
    >>> import polars as pl
    >>> answers = {"problem": "pumpkin", "student": ["ada", "bo"], "text": "Dunno", "classes": ""}
    >>> pl.DataFrame(answers).write_csv("a.csv")
    >>> scores = ts.evaluate_explanations("pumpkin", answers="a.csv", folds=2, classifiers=["bn"])
    >>> scores.classifiers["f"].to_list()
    [1.0]
    """

    method: str
    """How answers were held out."""
    answers: int
    """How many were scored."""
    classifiers: pl.DataFrame
    """A row each. `low` and `high` bound `f` at 95%, by a bootstrap of students or problems."""
    labels: dict[str, float] | None
    """Of `combined`, if the answers have labels."""

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim explain evaluate --json` prints."""
        return {
            "method": self.method,
            "answers": self.answers,
            "classifiers": self.classifiers.to_dicts(),
            "labels": self.labels or {"macro_f1": None, "weighted_f1": None},
        }


def unit_numbers(answers: Sequence[Answer], by: str) -> list[int]:
    if by not in UNITS:
        raise InputError(f"{argument('by')}: {unknown('unit', by, UNITS)}")
    names = [UNITS[by](answer) for answer in answers]
    number = {name: at for at, name in enumerate(sorted(set(names)))}
    return [number[name] for name in names]


def folds_of(answers: Sequence[Answer], count: int, by: str) -> Iterator[Split]:
    units = unit_numbers(answers, by)
    if not 2 <= count <= max(units) + 1:
        raise InputError(
            f"{argument('folds')} must be from 2 to the number of {by}s, {max(units) + 1:,}"
        )
    fold = (np.random.default_rng(0).permutation(max(units) + 1) % count)[units]
    for each in range(count):
        yield (
            [answer for answer, own in zip(answers, fold, strict=True) if own != each],
            [answer for answer, own in zip(answers, fold, strict=True) if own == each],
        )


def score(
    classifiers: Sequence[Classifier], splits: Sequence[Split], by: str, method: str
) -> Scores:
    held_out = [answer for _, test in splits for answer in test]
    units = unit_numbers(held_out, by)
    rows, labels = [], None
    for classifier in classifiers:
        predictions = [
            prediction
            for train, test in splits
            for prediction in classifier.fit(train).predict([answer.reading for answer in test])
        ]
        rows.append({"kind": classifier.kind, **class_scores(held_out, predictions, units)})
        labels = _label_scores(held_out, predictions) or labels
    return Scores(method, len(held_out), pl.DataFrame(rows), labels)


def class_scores(
    answers: Sequence[Answer], predictions: Sequence[Prediction], units: Sequence[int]
) -> dict[str, float]:
    """Recall and precision are means over answers, in which having no class counts as a class."""
    pairs = zip(answers, predictions, strict=True)
    true, given, both = np.array(
        [(len(a.classes), len(p.classes), len(a.classes & p.classes)) for a, p in pairs]
    ).T
    hits = both + (true + given == 0)
    shares = hits / np.maximum(true, 1), hits / np.maximum(given, 1), np.ones(len(hits))
    by_unit = np.column_stack([np.bincount(units, share) for share in shares])
    low, high = bootstrap_bounds(_f, by_unit, RESAMPLES)
    return {
        "recall": float(shares[0].mean()),
        "precision": float(shares[1].mean()),
        "f": float(_f(by_unit.sum(axis=0))),
        "low": low,
        "high": high,
        "micro_f": float(2 * both.sum() / max(true.sum() + given.sum(), 1)),
    }


def _f(totals: Floats) -> Floats:
    recall, precision, count = totals
    return np.asarray(2 * recall * precision / np.maximum(recall + precision, 1e-12) / count)


def _label_scores(
    answers: Sequence[Answer], predictions: Sequence[Prediction]
) -> dict[str, float] | None:
    pairs = [(a.label, p.label or "") for a, p in zip(answers, predictions, strict=True) if a.label]
    if not any(given for _, given in pairs):
        return None
    true, given = zip(*pairs, strict=True)
    return {
        f"{mean}_f1": float(
            f1_score(true, given, labels=sorted(set(true)), average=mean, zero_division=0)
        )
        for mean in ("macro", "weighted")
    }
