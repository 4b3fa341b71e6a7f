"""How an explanation compares with each class, in figures that mean the same in every problem."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tutor_sim._utils.arrays import Floats
from tutor_sim.explanations.facts import OPEN, Fact, Ontology
from tutor_sim.explanations.matcher import common, size
from tutor_sim.explanations.parser import Sentence
from tutor_sim.explanations.problem import Problem, Reading
from tutor_sim.explanations.words import GRAMMAR, NEGATIONS, PRONOUNS

Bag = frozenset[str]

# Of the figures that compare a text with a class, the first five add up to its closeness, which
# chooses the nearest class. The first eight are also kept for the first class, and as means.
_CLOSENESS_FIGURES, _MAIN_FIGURES = 5, 8


class Bags(NamedTuple):
    """A sentence as sets of its pieces, from the surface down."""

    words: Bag
    pairs: Bag
    letters: Bag
    content: Bag
    concepts: Bag
    links: Bag
    things: Bag
    frames: Bag

    @classmethod
    def of(cls, sentence: Sentence) -> Bags:
        words = ["not" if word in NEGATIONS else word for word in sentence.words]
        content = [word for word in words if word not in GRAMMAR or word in ("not", "a")]
        joined = " ".join(content)
        concepts = []
        for term in sentence.terms:
            if term.cues:
                cue = term.cues[0]
                concepts += [_frame(cue), *(thing for thing in cue.arguments if thing != OPEN)]
            elif term.thing or term.word in NEGATIONS:
                concepts.append(term.thing or "not")
        things = {term.thing for term in sentence.terms if term.thing}
        return cls(
            frozenset(words),
            frozenset(map(" ".join, pairwise(["^", *words, "$"]))),
            frozenset(joined[start : start + 5] for start in range(len(joined) - 4)),
            frozenset(content),
            frozenset(concepts),
            frozenset(map(" ".join, pairwise(concepts))),
            frozenset(things.union(*(fact.arguments for fact in sentence.facts)) - {OPEN}),
            frozenset(f"{_frame(fact)}()" for fact in sentence.facts),
        )

    @property
    def ideas(self) -> Bag:
        return self.content | self.concepts | self.frames


class Context(NamedTuple):
    question: Bags
    references: list[Bags]
    every: Bags
    """All the references together."""
    patterns: list[tuple[Fact, ...]]


class Description(NamedTuple):
    by_class: Floats
    """A row for each class."""
    whole: Floats
    marks: Bag
    """What the text has, lacks or adds, in terms that any problem may share."""
    pieces: Bag
    """For comparing it with other answers to the same problem."""


# Folds and classifiers meet the same readings many times.
_contexts: WeakKeyDictionary[Problem, Context] = WeakKeyDictionary()
_descriptions: WeakKeyDictionary[Reading, Description] = WeakKeyDictionary()


def describe(reading: Reading) -> Description:
    if reading.problem not in _contexts:
        _contexts[reading.problem] = _context(reading.problem)
    if reading not in _descriptions:
        _descriptions[reading] = _describe(reading, _contexts[reading.problem])
    return _descriptions[reading]


def _context(problem: Problem) -> Context:
    references = [Bags.of(each.reference) for each in problem.classes]
    every = Bags(*(frozenset().union(*bags) for bags in zip(*references, strict=True)))
    patterns = [each.instances[0] if each.instances else () for each in problem.classes]
    return Context(Bags.of(problem.question), references, every, patterns)


def _describe(reading: Reading, context: Context) -> Description:
    sentence, ontology = reading.sentence, reading.problem.ontology
    bags = Bags.of(sentence)
    classes = range(len(context.references))
    figures = np.array([_against_class(reading, bags, context, of) for of in classes], float)
    closeness = figures[:, :_CLOSENESS_FIGURES].sum(axis=1, keepdims=True)
    nearest = int(closeness.argmax())
    about = [
        (of, len(classes), len(pattern), len(reference.content), len(reference.things))
        for of, reference, pattern in zip(
            classes, context.references, context.patterns, strict=True
        )
    ]
    by_class = [figures, figures - figures.max(axis=0), closeness - closeness.max(), about]
    whole = [
        figures.max(axis=0),
        figures[nearest],
        figures[0, :_MAIN_FIGURES],
        figures[:, :_MAIN_FIGURES].mean(axis=0),
        about[nearest],
        _against_problem(reading, bags, context),
    ]
    lacks = context.references[nearest].ideas - bags.ideas
    adds = bags.ideas - context.every.ideas - context.question.content
    plurals = {f"{t.thing} {t.plural}" for t in sentence.terms if t.thing in ontology.types}
    marks = _tagged(
        has=bags.words | bags.concepts | bags.frames | plurals,
        lacks=lacks | _kinds(ontology, lacks),
        adds=adds | _kinds(ontology, adds),
    )
    pieces = _tagged(
        word=bags.words | {""},
        pair=bags.pairs,
        concept=bags.concepts | plurals,
        link=bags.links,
        fact=bags.frames | set(map(str, sentence.facts)),
    )
    return Description(np.hstack(by_class), np.hstack(whole), marks, pieces)


def _against_class(reading: Reading, bags: Bags, context: Context, of: int) -> list[float]:
    ontology, said = reading.problem.ontology, reading.sentence.facts
    question, reference, pattern = context.question, context.references[of], context.patterns[of]
    news = [fact for fact in pattern if fact not in reading.problem.question.facts] or pattern
    return [
        reading.direct[of],
        _overlap(bags.concepts, reference.concepts)[2],
        _overlap(bags.content, reference.content)[2],
        _overlap(bags.words, reference.words)[2],
        *_coverage(ontology, pattern, said),
        reading.radius0[of],
        reading.radius1[of],
        *_coverage(ontology, news, said),
        *_coverage(ontology, said, pattern),
        _coverage(ontology, pattern[-1:], said)[0],
        *_coverage(ontology, pattern, [fact.negated() for fact in said])[::2],
        *(x for mine, its in zip(bags, reference, strict=True) for x in _overlap(mine, its)),
        *_overlap(bags.content - question.content, reference.content - question.content),
        _overlap(bags.things | question.things, reference.things)[0],
        _vague_overlap(ontology, reference.things, bags.things),
        _vague_overlap(ontology, bags.things, reference.things),
        -len(reference.content - bags.content),
        -len(reference.concepts - bags.concepts),
        -len(bags.concepts - reference.concepts),
        -sum(map(ontology.is_individual, reference.things - bags.things)),
        -sum(map(ontology.is_individual, bags.things - reference.things)),
        ("not" in bags.words) == ("not" in reference.words),
    ]


def _against_problem(reading: Reading, bags: Bags, context: Context) -> list[float]:
    sentence, problem, ontology = reading.sentence, reading.problem, reading.problem.ontology
    said, question, every = sentence.facts, context.question, context.every
    true = [match for match in reading.matches if not problem.closure.facts[match.fact]]
    false = [match for match in reading.matches if problem.closure.facts[match.fact]]
    return [
        *(x for mine, all_ in zip(bags, every, strict=True) for x in _overlap(mine, all_)[:2]),
        *(len(a - b - c) for a, b, c in zip(bags, every, question, strict=True)),
        *_overlap(bags.content, question.content),
        *_overlap(bags.concepts, question.concepts),
        *map(len, (sentence.words, said, sentence.clauses, bags.concepts, question.concepts)),
        "not" in bags.words,
        not bags.words.isdisjoint(PRONOUNS),
        sum(fact.arguments.count(OPEN) for fact in said),
        *_coverage(ontology, said, [match.fact for match in true]),
        *_coverage(ontology, said, problem.question.facts),
        max((match.grade for match in reading.denials), default=0),
        len(reading.denials) / max(len(said), 1),
        max((match.grade for match in false), default=0),
        len(said) - len({match.said for match in true}),
        _vague_overlap(ontology, bags.things, every.things | question.things),
    ]


def _frame(fact: Fact) -> str:
    return fact.predicate if fact.holds else f"not {fact.predicate}"


def _kinds(ontology: Ontology, names: Bag) -> set[str]:
    return {f"a {kind}" for name in names for kind in ontology.lineage.get(name, [])[1:2]}


def _tagged(**bags: Iterable[str]) -> Bag:
    return frozenset(f"{tag} {item}" for tag, bag in bags.items() for item in bag)


def _overlap(said: Bag, wanted: Bag) -> tuple[float, float, float]:
    """Recall, precision and F."""
    if not (shared := len(said & wanted)):
        return 0.0, 0.0, 0.0
    return shared / len(wanted), shared / len(said), 2 * shared / (len(said) + len(wanted))


def _vague_overlap(ontology: Ontology, things: Bag, among: Bag) -> float:
    found = [any(ontology.related(thing, other) for other in among) for thing in things]
    return sum(found) / max(len(found), 1)


def _coverage(ontology: Ontology, facts: Sequence[Fact], by: Sequence[Fact]) -> list[float]:
    """The mean, least and greatest share of a fact that is found among some others."""
    shares = [
        max((common(ontology, fact, other) for other in by), default=0.0) / size(fact)
        for fact in facts
    ] or [0.0]
    return [sum(shares) / len(shares), min(shares), max(shares)]
