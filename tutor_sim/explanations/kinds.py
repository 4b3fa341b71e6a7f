"""The classifiers, by name."""

from tutor_sim.base.errors import InputError, unknown
from tutor_sim.explanations.classifier import Classifier, Direct, Majority, Radius0, Radius1
from tutor_sim.explanations.combined import Combined
from tutor_sim.explanations.network import Shared, Trained, Untrained
from tutor_sim.explanations.tfidf import Tfidf

KINDS: dict[str, type[Classifier]] = {
    each.kind: each
    for each in (Majority, Direct, Radius0, Radius1, Untrained, Trained, Shared, Tfidf, Combined)
}


def new_classifier(kind: str, threshold: float) -> Classifier:
    if kind not in KINDS:
        raise InputError(unknown("classifier", kind, KINDS))
    if not 0 < threshold <= 1:
        raise InputError(f"the threshold must be above 0 and at most 1, not {threshold}")
    return KINDS[kind](threshold)
