"""The deductive closure: everything that follows from some facts, and how."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

from tutor_sim.base.errors import InputError
from tutor_sim.explanations.facts import OPEN, Fact, Ontology, is_variable

MOST_FACTS = 2_000
MOST_TRIES = 200_000
"""Of a fact against a premise, so that a rule that joins much and concludes little stops too."""

Binding = dict[str, str]


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    premises: tuple[Fact, ...]
    conclusions: tuple[Fact, ...]
    skills: tuple[str, ...] = ()
    misconception: str | None = None


class Step(NamedTuple):
    """One application of a rule."""

    rule: Rule
    premises: tuple[Fact, ...]
    conclusions: tuple[Fact, ...]


class ExplosionError(InputError):
    """The closure passed its limits."""


class Closure:
    """Sound rules are exhausted first, so a fact rests on a misconception only if it has to."""

    def __init__(self, ontology: Ontology, givens: Iterable[Fact], rules: Sequence[Rule]):
        self.ontology = ontology
        self.facts: dict[Fact, frozenset[str]] = {}
        """Each fact, in the order found, with the misconceptions that it rests on."""
        self.reason: dict[Fact, Step] = {}
        """The step that first gave a fact. These form no cycle, unlike `steps`."""
        self.steps: dict[tuple[Rule, frozenset[Fact], frozenset[Fact]], Step] = {}
        self._alike: dict[tuple[str, bool], list[Fact]] = defaultdict(list)
        self._depth: dict[Fact, int] = {}
        self._tries: Counter[str] = Counter()
        self._tries_left = MOST_TRIES
        for fact in givens:
            self._add(fact, frozenset())
        self._saturate([rule for rule in rules if not rule.misconception])
        if any(rule.misconception for rule in rules):
            self._saturate(rules)

    def like(self, fact: Fact) -> Sequence[Fact]:
        """The facts with the same predicate and sign."""
        return self._alike.get((fact.predicate, fact.holds), ())

    def instances(self, pattern: Sequence[Fact], name: str) -> Iterator[tuple[Fact, ...]]:
        return (facts for facts, _ in self._join(name, pattern, None))

    def chain(self, fact: Fact) -> list[Step]:
        """The steps that lead to a fact, each after those that it needs."""
        needed, waiting = set(), [fact]
        while waiting:
            if (each := waiting.pop()) in self.reason and each not in needed:
                needed.add(each)
                waiting += self.reason[each].premises
        return [step._replace(conclusions=(f,)) for f, step in self.reason.items() if f in needed]

    @cached_property
    def neighbours(self) -> dict[Fact, set[Fact]]:
        """The facts that are one sound inference away from each, in either direction."""
        near: dict[Fact, set[Fact]] = {fact: set() for fact in self.facts}
        for step in self.steps.values():
            if step.rule.misconception:
                continue
            for premise, conclusion in product(step.premises, step.conclusions):
                if bool(self.facts[premise]) == bool(self.facts[conclusion]):
                    near[premise].add(conclusion)
                    near[conclusion].add(premise)
        return near

    def _add(self, fact: Fact, misconceptions: frozenset[str]) -> None:
        if fact not in self.facts:
            self.facts[fact] = misconceptions
            self._alike[fact.predicate, fact.holds].append(fact)

    def _saturate(self, rules: Sequence[Rule]) -> None:
        fresh: set[Fact] | None = None
        while fresh is None or fresh:
            found = [step for rule in rules for step in self._apply(rule, fresh)]
            fresh = set()
            # Where two steps give one fact, the shorter chain explains it.
            found.sort(key=lambda step: self._depth_after(step.premises))
            for step in found:
                key = step.rule, frozenset(step.premises), frozenset(step.conclusions)
                self.steps.setdefault(key, step)
                own = frozenset(filter(None, [step.rule.misconception]))
                for fact in step.conclusions:
                    if fact not in self.facts:
                        self._add(fact, own.union(*(self.facts[f] for f in step.premises)))
                        self.reason[fact] = step
                        self._depth[fact] = self._depth_after(step.premises)
                        fresh.add(fact)
                if len(self.reason) > MOST_FACTS:
                    blame = Counter(step.rule.name for step in self.reason.values())
                    raise _explosion(blame, f"{MOST_FACTS:,} facts")

    def _depth_after(self, premises: Sequence[Fact]) -> int:
        return 1 + max((self._depth.get(fact, 0) for fact in premises), default=0)

    def _apply(self, rule: Rule, fresh: set[Fact] | None) -> Iterator[Step]:
        for premises, binding in self._join(rule.name, rule.premises, fresh):
            drawn = (self.ontology.canonical(fact.bound(binding)) for fact in rule.conclusions)
            if conclusions := tuple(filter(self._well_typed, drawn)):
                yield Step(rule, premises, conclusions)

    def _well_typed(self, fact: Fact) -> bool:
        kinds = self.ontology.predicates[fact.predicate].of
        return all(
            argument == OPEN or self.ontology.is_a(argument, kind)
            for argument, kind in zip(fact.arguments, kinds, strict=True)
        )

    def _join(
        self, name: str, pattern: Sequence[Fact], fresh: set[Fact] | None
    ) -> list[tuple[tuple[Fact, ...], Binding]]:
        """Every way to meet the pattern that uses a fresh fact, or any facts if that is None."""
        partial: list[tuple[tuple[Fact, ...], Binding]] = [((), {})]
        for place, wanted in enumerate(pattern, 1):
            extended = []
            every = self.like(wanted)
            last = fresh is not None and place == len(pattern)
            new = [fact for fact in every if fact in fresh] if fresh and last else every
            for facts, binding in partial:
                options = new if fresh and fresh.isdisjoint(facts) else every
                self._spend(name, len(options))
                for fact in options:
                    for order in self.ontology.orders(fact):
                        if (wider := self._unify(wanted.arguments, order, binding)) is not None:
                            extended.append(((*facts, fact), wider))
            if not (partial := extended):
                break
        return partial if pattern or fresh is None else []

    def _spend(self, name: str, tries: int) -> None:
        self._tries[name] += tries
        self._tries_left -= tries
        if self._tries_left < 0:
            raise _explosion(self._tries, f"{MOST_TRIES:,} tries at a premise")

    def _unify(
        self, wanted: tuple[str, ...], things: tuple[str, ...], binding: Binding
    ) -> Binding | None:
        """Two variables never name one individual, and only an individual can link two facts."""
        for argument, thing in zip(wanted, things, strict=True):
            if argument in binding:
                if binding[argument] != thing or not self.ontology.is_individual(thing):
                    return None
            elif is_variable(argument):
                if thing in binding.values() and self.ontology.is_individual(thing):
                    return None
                binding = {**binding, argument: thing}
            elif argument != OPEN and not self.ontology.is_a(thing, argument):
                return None
        return binding


def _explosion(blame: Counter[str], limit: str) -> ExplosionError:
    [(name, _)] = blame.most_common(1)
    return ExplosionError(
        f"the closure passed {limit}, mostly through {name!r}. "
        "Make its premises share variables, or name fewer things"
    )
