"""From a problem and a text to classes, misconceptions, the reasons for both, and evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tutor_sim.base.errors import InputError, unknown
from tutor_sim.data.evidence import Evidence, Verdict
from tutor_sim.explanations.classifier import Classifier, Prediction
from tutor_sim.explanations.closure import Step
from tutor_sim.explanations.domain import Domain
from tutor_sim.explanations.facts import OPEN, Fact
from tutor_sim.explanations.matcher import likeness
from tutor_sim.explanations.problem import Match, Problem, Reading
from tutor_sim.explanations.words import GRAMMAR


class Reason(NamedTuple):
    """What was said, the fact that it matches, and the steps from the givens to that fact."""

    match: Match
    chain: list[Step]

    def to_dict(self) -> dict[str, Any]:
        return {
            "said": str(self.match.said),
            "fact": str(self.match.fact),
            "grade": self.match.grade,
            "chain": [
                {
                    "rule": step.rule.name,
                    "misconception": step.rule.misconception,
                    "from": list(map(str, step.premises)),
                    "to": str(step.conclusions[0]),
                }
                for step in self.chain
            ],
        }


class Finding(NamedTuple):
    name: str
    probability: float
    stated: bool
    says: str
    why: list[Reason]


class Diagnosis(NamedTuple):
    name: str
    says: str
    why: Reason


@dataclass(frozen=True)
class Classification:
    """What one text says, from `Explainer.classify`.

    Each of `classes` has a `name`, a `probability`, whether it is `stated`, what it `says`, and
    `why`. Each of `misconceptions` has a `name`, what it `says`, and `why`.

    Examples
    --------
    >>> found = ts.load_explainer("pumpkin").classify("pumpkin", "It lands behind me")
    >>> found.understood, len(found.misconceptions)
    (True, 1)
    """

    problem: str
    question: str
    classifier: str
    understood: bool = False
    """If not, the text has no classes and gives no evidence."""
    facts: tuple[Fact, ...] = ()
    """What the text was parsed as."""
    classes: tuple[Finding, ...] = ()
    """All of the problem's classes, likeliest first."""
    misconceptions: tuple[Diagnosis, ...] = ()
    """Those that the text shows."""
    contradictions: tuple[Reason, ...] = ()
    """Statements against a true fact, which no misconception accounts for."""
    label: str | None = None
    """The predicted label, from `combined` if it was trained with labels."""

    @property
    def stated(self) -> list[str]:
        """The names of the classes that the text states."""
        return [each.name for each in self.classes if each.stated]

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim explain classify --json` prints."""
        return {
            "problem": self.problem,
            "classifier": self.classifier,
            "understood": self.understood,
            **({} if self.understood else {"message": "not understood"}),
            "facts": list(map(str, self.facts)),
            "label": self.label,
            "classes": [
                each._asdict() | {"why": [reason.to_dict() for reason in each.why]}
                for each in self.classes
            ],
            "misconceptions": [
                each._asdict() | {"why": each.why.to_dict()} for each in self.misconceptions
            ],
            "contradictions": [reason.to_dict() for reason in self.contradictions],
        }


@dataclass(frozen=True)
class Explainer:
    """Reads written explanations. `load_explainer` makes and trains one, so keep it for reuse.

    Examples
    --------
    >>> explainer = ts.load_explainer("pumpkin")
    >>> explainer.classify("pumpkin", "asdf").understood
    False
    """

    domain: Domain
    problems: Mapping[str, Problem]
    """By id."""
    classifier: Classifier

    def classify(self, problem: str, text: str) -> Classification:
        """The classes and misconceptions in a text on one of the problems, with the reasons."""
        if problem not in self.problems:
            raise InputError(unknown("problem", problem, self.problems))
        reading = self.problems[problem].read(text)
        about = problem, reading.problem.question.text, self.classifier.kind
        [prediction] = self.classifier.predict([reading])
        if not _understood(reading, prediction):
            return Classification(*about)
        findings = [
            Finding(
                each.name,
                probability,
                each.name in prediction.classes,
                each.reference.text or ", ".join(map(str, each.pattern)),
                [
                    _reason(reading, match)
                    for match in {m.said: m for m in support}.values()
                    if each.name in prediction.classes
                ],
            )
            for each, probability, support in zip(
                reading.problem.classes, prediction.probabilities, reading.support, strict=True
            )
        ]
        diagnoses = self._diagnose(reading)
        explained = {diagnosis.why.match.said for diagnosis in diagnoses}
        return Classification(
            *about,
            understood=True,
            facts=reading.sentence.facts,
            classes=tuple(sorted(findings, key=lambda each: -each.probability)),
            misconceptions=tuple({each.name: each for each in diagnoses}.values()),
            contradictions=tuple(
                _reason(reading, match)
                for match in reading.denials
                if self._firm(reading, match) and match.said not in explained
            ),
            label=prediction.label,
        )

    def evidence(self, problem: str, text: str) -> Evidence | None:
        """What the text says about each of the problem's skills. None if it is not understood."""
        found = self.classify(problem, text)
        if not found.understood:
            return None
        classes, written = self.problems[problem].classes, self.domain.written
        denied = {reason.match.fact for reason in found.contradictions}
        verdicts: dict[str, Verdict] = {skill: "silent" for c in classes for skill in c.skills}
        for each in classes:
            if any(not denied.isdisjoint(instance) for instance in each.instances):
                verdicts |= dict.fromkeys(each.skills, "wrong")
        for each in classes:
            if each.name in found.stated:
                verdicts |= dict.fromkeys(each.skills, "right")
        for diagnosis in found.misconceptions:
            verdicts |= dict.fromkeys(written.misconceptions[diagnosis.name].skills, "wrong")
        return Evidence(
            {skill: written.explaining.likelihoods(verdict) for skill, verdict in verdicts.items()},
            tuple(diagnosis.name for diagnosis in found.misconceptions),
        )

    def _diagnose(self, reading: Reading) -> list[Diagnosis]:
        """Of the false facts that fit a statement equally well, takes the most simply explained."""
        closure = reading.problem.closure
        reasons = [
            _reason(reading, match)
            for match in reading.matches
            if closure.facts[match.fact] and self._firm(reading, match)
        ]
        reasons.sort(key=lambda each: (len(closure.facts[each.match.fact]), len(each.chain)))
        simplest = {reason.match.said: reason for reason in reversed(reasons)}
        return [
            Diagnosis(name, self.domain.written.misconceptions[name].says, reason)
            for reason in simplest.values()
            for name in sorted(closure.facts[reason.match.fact])
        ]

    def _firm(self, reading: Reading, match: Match) -> bool:
        """A fault is charged only for what is asserted, and cannot be read as something true."""
        closure, least = reading.problem.closure, self.classifier.threshold
        true = (fact for fact in closure.like(match.said) if not closure.facts[fact])
        return (
            match.grade >= least
            and match.said not in reading.sentence.supposed
            and all(likeness(closure.ontology, match.said, fact) < least for fact in true)
        )


def _understood(reading: Reading, prediction: Prediction) -> bool:
    """It says something of something, or is taken for a class with which it shares a word."""
    content = set(reading.sentence.words) - GRAMMAR
    return (
        any(set(fact.arguments) != {OPEN} for fact in reading.sentence.facts)
        or any(reading.radius0)
        or any(
            each.name in prediction.classes and not content.isdisjoint(each.reference.words)
            for each in reading.problem.classes
        )
    )


def _reason(reading: Reading, match: Match) -> Reason:
    return Reason(match, reading.problem.closure.chain(match.fact))
