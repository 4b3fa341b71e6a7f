"""A problem with its closure, and what a text says about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tutor_sim.base.errors import warn
from tutor_sim.explanations.closure import Closure, Rule
from tutor_sim.explanations.facts import Fact
from tutor_sim.explanations.matcher import likeness, similarity
from tutor_sim.explanations.parser import Parser, Sentence
from tutor_sim.explanations.words import stem, tokens

MOST_INSTANCES = 12
"""For one class. Each is a node of the networks, with a table to learn."""


class Statement(NamedTuple):
    """A class as it is written: a reference sentence, facts, or both."""

    reference: str = ""
    facts: tuple[Fact, ...] = ()
    skills: tuple[str, ...] = ()


class Class(NamedTuple):
    name: str
    reference: Sentence
    pattern: tuple[Fact, ...]
    instances: tuple[tuple[Fact, ...], ...]
    """The sets of true facts in the closure that state it."""
    skills: tuple[str, ...]


class Problem:
    def __init__(
        self,
        name: str,
        question: str,
        statements: Mapping[str, Statement],
        parser: Parser,
        rules: Sequence[Rule],
        givens: Sequence[Fact] = (),
    ):
        self.name, self.parser, self.ontology, self.rules = name, parser, parser.ontology, rules
        texts = [question, *(statement.reference for statement in statements.values())]
        self._known = {stem(token) for text in texts for token in tokens(text)}
        self.question = parser.parse(question, self._known)
        lists = (group.things for group in parser.groups(self.question.terms))
        self._topic = next((things for things in lists if len(things) > 1), ())
        references = {name: self.parse(each.reference) for name, each in statements.items()}
        patterns = {name: each.facts or references[name].facts for name, each in statements.items()}
        # What a class states is true, so whatever the givens do not yield is given as well.
        sound = Closure(self.ontology, givens, [rule for rule in rules if not rule.misconception])
        stated = [
            fact
            for name, pattern in patterns.items()
            for fact in pattern
            if not (fact.variables or any(sound.instances([fact], name)))
        ]
        self.closure = Closure(self.ontology, [*givens, *stated], rules)
        self.classes = [
            self._class(name, references[name], patterns[name], statement.skills)
            for name, statement in statements.items()
        ]

    def parse(self, text: str) -> Sentence:
        return self.parser.parse(text, self._known, self._topic)

    def read(self, text: str) -> Reading:
        return Reading(self, self.parse(text))

    def _class(
        self, name: str, reference: Sentence, pattern: tuple[Fact, ...], skills: tuple[str, ...]
    ) -> Class:
        if not pattern:
            warn(
                f"problem {self.name!r}, class {name!r}: the lexicon finds no fact in "
                f"{reference.text!r}, so only tfidf and combined can recognise it"
            )
        facts = self.closure.facts
        if all(fact in facts and not facts[fact] for fact in pattern):
            instances = [pattern] if pattern else []
        else:
            found = dict.fromkeys(self.closure.instances(pattern, name))
            instances = [each for each in found if not any(facts[fact] for fact in each)]
        stated = {fact for instance in instances for fact in instance}
        sound = [step for step in self.closure.steps.values() if not step.rule.misconception]
        steps = [step for step in sound if not stated.isdisjoint(step.conclusions)]
        steps = steps or [step for step in sound if not stated.isdisjoint(step.premises)]
        skills = skills or tuple(dict.fromkeys(skill for s in steps for skill in s.rule.skills))
        return Class(name, reference, pattern, tuple(instances[:MOST_INSTANCES]), skills)


class Match(NamedTuple):
    said: Fact
    fact: Fact
    grade: float


@dataclass(frozen=True, eq=False)
class Reading:
    """A text set against its problem. Each view of it is worked out once, when first needed."""

    problem: Problem
    sentence: Sentence

    @cached_property
    def matches(self) -> list[Match]:
        """For each fact that was said, the closure's nearest. On a tie, the true ones."""
        closure, matches = self.problem.closure, []
        for said in self.sentence.facts:
            ranks = {
                fact: (grade, not closure.facts[fact])
                for fact in closure.like(said)
                if (grade := likeness(closure.ontology, said, fact))
            }
            best = max(ranks.values(), default=None)
            matches += [Match(said, fact, rank[0]) for fact, rank in ranks.items() if rank == best]
        return matches

    @cached_property
    def grades(self) -> dict[Fact, float]:
        return {match.fact: match.grade for match in sorted(self.matches, key=lambda m: m.grade)}

    @cached_property
    def direct(self) -> list[float]:
        """Each class's similarity to the clause that is most like it, or to the whole text."""
        parts = {*self.sentence.clauses, self.sentence.facts}
        return [
            max(similarity(self.problem.ontology, part, each.pattern) for part in parts)
            for each in self.problem.classes
        ]

    @cached_property
    def radius0(self) -> list[float]:
        return self._best_instances(self.grades)

    @cached_property
    def radius1(self) -> list[float]:
        grades = dict(self.grades)
        for fact, grade in self.grades.items():
            for near in self.problem.closure.neighbours[fact]:
                grades[near] = max(grades.get(near, 0.0), grade)
        return self._best_instances(grades)

    @cached_property
    def support(self) -> list[list[Match]]:
        """For each class, the matches with its own facts or, failing those, with neighbours."""
        neighbours, support = self.problem.closure.neighbours, []
        for each in self.problem.classes:
            own = {fact for instance in each.instances for fact in instance}
            support.append(
                [match for match in self.matches if match.fact in own]
                or [match for match in self.matches if not own.isdisjoint(neighbours[match.fact])]
            )
        return support

    @cached_property
    def denials(self) -> list[Match]:
        """What was said that is more like the opposite of a true fact than like any true fact."""
        closure, denials = self.problem.closure, []
        for said in self.sentence.facts:
            support = [
                m.grade for m in self.matches if m.said == said and not closure.facts[m.fact]
            ]
            against = [
                Match(said, fact, likeness(closure.ontology, said.negated(), fact))
                for fact in closure.like(said.negated())
                if not closure.facts[fact]
            ]
            best = max(against, key=lambda match: match.grade, default=None)
            if best and best.grade > max(support, default=0.0):
                denials.append(best)
        return denials

    def _best_instances(self, grades: Mapping[Fact, float]) -> list[float]:
        """For each class, the mean grade of the facts in its best-matched instance."""

        def mean_grade(facts: tuple[Fact, ...]) -> float:
            return sum(grades.get(fact, 0.0) for fact in facts) / len(facts)

        return [max(map(mean_grade, each.instances), default=0.0) for each in self.problem.classes]


class Answer(NamedTuple):
    """A labelled explanation."""

    reading: Reading
    student: str
    classes: frozenset[str]
    label: str | None = None

    @property
    def states(self) -> list[bool]:
        """For each of its problem's classes, whether it is labelled with it."""
        return [each.name in self.classes for each in self.reading.problem.classes]
