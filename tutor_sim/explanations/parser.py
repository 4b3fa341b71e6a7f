"""From text to facts: split it into clauses, and fill each cue's arguments by type and nearness."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby, islice, product, takewhile
from typing import NamedTuple

from tutor_sim.explanations.facts import OPEN, Fact, Ontology
from tutor_sim.explanations.lexicon import Lexicon, Term
from tutor_sim.explanations.words import BREAKS, JOINERS, NEGATIONS, PRONOUNS, SUPPOSING, VERBS

MOST_CHARACTERS = 1_000
MOST_FACTS = 40
LEAST_KNOWN = 0.6
"""The share of a text's words that must be English or the domain's."""


class Group(NamedTuple):
    """Things that are named together, as in "bulbs A and B", and where in their clause."""

    things: tuple[str, ...]
    plural: bool
    start: int
    end: int

    def distance(self, place: int) -> float:
        """An adjective's noun comes straight after it. Otherwise, a subject is the likelier."""
        if self.start <= place:
            return max(place - self.end, 0) / 2
        return 0.25 if self.start == place + 1 else self.start - place + 1


class Cue(NamedTuple):
    options: tuple[Fact, ...]
    place: int
    negated: bool
    passive: bool


@dataclass(frozen=True)
class Sentence:
    text: str
    words: tuple[str, ...] = ()
    """Stems, after repair. None at all if the text is too long or is not English."""
    terms: tuple[Term, ...] = ()
    clauses: tuple[tuple[Fact, ...], ...] = ()
    supposed: frozenset[Fact] = frozenset()
    """Those that are not asserted, as in "if it were open"."""

    @cached_property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(dict.fromkeys(fact for clause in self.clauses for fact in clause))


class Parser:
    def __init__(self, ontology: Ontology, lexicon: Lexicon):
        self.ontology, self.lexicon = ontology, lexicon

    def parse(self, text: str, known: Collection[str] = (), topic: Sequence[str] = ()) -> Sentence:
        """`known` are the problem's own stems, and `topic` is what an opening "they" refers to."""
        if len(text) > MOST_CHARACTERS:
            return Sentence(text)
        words, share = self.lexicon.words(text, known)
        if share < LEAST_KNOWN:
            return Sentence(text)
        terms = tuple(self.lexicon.terms(words))
        earlier = [Group(tuple(topic), True, 0, 0)] if topic else []
        subject: list[Group] = []
        cues: list[Cue] = []
        clauses, room = [], MOST_FACTS
        supposed: set[Fact] = set()
        for clause in _clauses(terms):
            groups = self.groups(clause, earlier)
            earlier = groups + earlier
            # "... and is connected" keeps the subject, and "... but B is not" keeps the cue.
            groups = subject + groups if _lacks_subject(clause) else groups
            subject = [group._replace(start=-1, end=-1) for group in groups[:1]]
            cues = _cues(clause, cues if clause[-1].word == "not" else [])
            if facts := tuple(islice(self._facts(cues, groups), room)):
                clauses.append(facts)
                room -= len(facts)
                if any(term.word in SUPPOSING for term in clause):
                    supposed.update(facts)
        stems = tuple(word.stem for word in words)
        return Sentence(text, stems, terms, tuple(clauses), frozenset(supposed))

    def groups(self, clause: Sequence[Term], earlier: Sequence[Group] = ()) -> list[Group]:
        groups: list[Group] = []
        for place, term in enumerate(clause):
            things: tuple[str, ...] = (term.thing,) if term.thing else ()
            plural = PRONOUNS.get(term.word, term.plural)
            if term.word in PRONOUNS:
                agreeing = [group for group in earlier if group.plural == plural]
                if term.thing:
                    agreeing = [g for g in agreeing if self.ontology.is_a(g.things[0], term.thing)]
                things = agreeing[0].things if agreeing else things
            if not things:
                continue
            last = groups[-1] if groups else None
            between = (
                [term.word in JOINERS for term in clause[last.end + 1 : place]] if last else []
            )
            if last and all(between) and self._same_root(last.things[0], things[0]):
                if between or (
                    place == last.end + 1 and self._both_named(last.things[-1], things[0])
                ):
                    together = tuple(dict.fromkeys(last.things + things))
                    groups[-1] = Group(together, True, last.start, place)
                    continue
                if self.ontology.is_a(things[0], last.things[-1]):
                    groups[-1] = last._replace(things=last.things[:-1] + things, end=place)
                    continue
            groups.append(Group(things, plural, place, place))
        return groups

    def _same_root(self, one: str, other: str) -> bool:
        return self.ontology.lineage[one][-1] == self.ontology.lineage[other][-1]

    def _both_named(self, one: str, other: str) -> bool:
        """As in "1 2 and 3", where a comma is missing."""
        siblings = self.ontology.lineage[one][1:] == self.ontology.lineage[other][1:]
        return siblings and one != other and self.ontology.is_individual(one)

    def _facts(self, cues: Sequence[Cue], groups: list[Group]) -> Iterator[Fact]:
        implied = [
            Group((thing,), False, cue.place, cue.place)
            for cue in cues
            for thing in cue.options[0].arguments
            if thing != OPEN
        ]
        found: dict[Fact, bool] = {}
        for cue in cues:
            frame = min(cue.options, key=lambda f: self._reach(f, cue.place, groups + implied))
            near = groups
            if self.ontology.predicates[frame.predicate].each:
                denials = (c.place for c in cues if c.negated == c.options[0].holds)
                end = next((place for place in denials if place > cue.place), MOST_CHARACTERS)
                near = [group for group in groups if group.start < end]
            for arguments in islice(self._fill(frame, cue, [*near, *implied]), MOST_FACTS):
                # "In a path that does not contain B" cues one fact twice, and the denial stands.
                fact = self.ontology.canonical(Fact(frame.predicate, arguments))
                found[fact] = found.get(fact, True) and frame.holds != cue.negated
        return (fact._replace(holds=holds) for fact, holds in found.items())

    def _fitting(self, kind: str, place: int, groups: Sequence[Group]) -> list[Group]:
        """Nearest first. A vague thing, such as "it", is narrowed to the type that is wanted."""
        fitting = []
        for group in sorted(groups, key=lambda group: group.distance(place)):
            related = (thing for thing in group.things if self.ontology.related(thing, kind))
            if things := tuple(t if self.ontology.is_a(t, kind) else kind for t in related):
                fitting.append(group._replace(things=things))
        return fitting

    def _reach(self, frame: Fact, place: int, groups: Sequence[Group]) -> float:
        """How far off a frame's first argument is, to choose among the meanings of a phrase."""
        kinds = self.ontology.predicates[frame.predicate].of[:1]
        sure = [g for g in groups for kind in kinds if self.ontology.is_a(g.things[0], kind)]
        return min((group.distance(place) for group in sure), default=MOST_CHARACTERS)

    def _fill(self, frame: Fact, cue: Cue, groups: Sequence[Group]) -> Iterator[tuple[str, ...]]:
        predicate = self.ontology.predicates[frame.predicate]
        empty = [slot for slot, thing in enumerate(frame.arguments) if thing == OPEN]
        choices: dict[tuple[int, ...], list[tuple[str, ...]]] = {}
        for kind in dict.fromkeys(predicate.of[slot] for slot in empty):
            slots = tuple(slot for slot in empty if predicate.of[slot] == kind)
            fitting = self._fitting(kind, cue.place, groups)
            chosen = sorted(fitting[: len(slots)], key=lambda g: g.start, reverse=cue.passive)
            if len(chosen) == 2 and set(chosen[1].things) < set(chosen[0].things):
                del chosen[1]
            if predicate.each and slots == (len(predicate.of) - 1,):
                choices[slots] = [(thing,) for group in fitting for thing in group.things]
            elif len(slots) == 2 and len(chosen) == 1 and chosen[0].plural and predicate.symmetric:
                things = chosen[0].things
                choices[slots] = list(combinations(things * 2 if len(things) == 1 else things, 2))
            else:
                choices[slots] = list(product(*(group.things for group in chosen)))
        for choice in product(*(options or [()] for options in choices.values())):
            arguments = list(frame.arguments)
            for slots, things in zip(choices, choice, strict=True):
                for slot, thing in zip(slots, things, strict=False):
                    arguments[slot] = thing
            yield tuple(arguments)


def _clauses(terms: Sequence[Term]) -> Iterator[Sequence[Term]]:
    """A joiner ends a clause only if there is a statement on each side of it."""
    start = 0
    for place, term in enumerate([*terms, Term((".",))]):
        if term.word in BREAKS or (
            term.word in JOINERS
            and any(earlier.cues for earlier in terms[start:place])
            and _opens_clause(terms[start:place], terms[place + 1 :])
        ):
            if place > start:
                yield terms[start:place]
            start = place


def _lacks_subject(clause: Sequence[Term]) -> bool:
    opening = takewhile(lambda term: not term.cues, clause)
    named = any(term.thing or term.word in ("there", *PRONOUNS) for term in opening)
    return clause[0].word in (*JOINERS, "but", "so") and not named


def _opens_clause(before: Sequence[Term], after: Sequence[Term]) -> bool:
    for place, term in enumerate(after):
        if term.word in BREAKS or (place and term.word in ("that", "which")):
            break
        if term.word in VERBS or term.cues:
            return not (term.cues and place == 0 and before[-1].cues)
        # In "A is with B and C and D is not", the list goes on until the last joiner.
        if term.word in JOINERS and place and before[-1].thing:
            return False
    return False


def _cues(clause: Sequence[Term], elided: Sequence[Cue]) -> list[Cue]:
    """A negation belongs to the next cue or, if none follows, to the last."""
    cues: list[Cue] = []
    negated = False
    for cueing, run in groupby(enumerate(clause), lambda pair: bool(pair[1].cues)):
        places, terms = zip(*run, strict=True)
        if not cueing:
            negated = any(term.word in NEGATIONS for term in terms)
            continue
        # A run of adjectives shares its noun. "Not the same closed path" denies only the first.
        last = places[-1]
        passive = any(after.word == "by" for after in clause[last + 1 : last + 2])
        cues += [Cue(term.cues, last, negated, passive) for term in terms[: 1 if negated else None]]
        negated = False
    cues = cues or list(elided[:1])
    if negated and cues:
        cues[-1] = cues[-1]._replace(negated=True)
    return cues
