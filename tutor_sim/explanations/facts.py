"""Facts, and the typed vocabulary that they are written in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.settings import Settings

OPEN = "_"
"""An argument that was left unsaid."""

_FACT = re.compile(r"\s*(not\s+)?(\w+)\s*\(([^()]*)\)\s*")


def is_variable(argument: str) -> bool:
    return argument[0].isupper()


class Fact(NamedTuple):
    predicate: str
    arguments: tuple[str, ...]
    holds: bool = True

    def __str__(self) -> str:
        return f"{'' if self.holds else 'not '}{self.predicate}({', '.join(self.arguments)})"

    @property
    def variables(self) -> list[str]:
        return [argument for argument in self.arguments if is_variable(argument)]

    def negated(self) -> Fact:
        return Fact(self.predicate, self.arguments, not self.holds)

    def bound(self, binding: Mapping[str, str]) -> Fact:
        arguments = tuple(binding.get(argument, argument) for argument in self.arguments)
        return Fact(self.predicate, arguments, self.holds)


class Predicate(Settings):
    of: Annotated[list[str], Field(max_length=6)]
    """The type of each argument."""
    symmetric: bool = False
    """Whether the last two arguments can be swapped."""
    each: bool = False
    """Whether a clause says it of everything that fits the last argument, not just the nearest."""


class Ontology:
    """A tree of things, in which a type may stand for any of its members, and the predicates."""

    def __init__(self, types: Mapping[str, Sequence[str]], predicates: Mapping[str, Predicate]):
        self.predicates = predicates
        self.types = set(types)
        parent = {member: kind for kind, members in types.items() for member in members}
        self.lineage: dict[str, list[str]] = {}
        for thing in (*types, *parent):
            line = self.lineage[thing] = [thing]
            while line[-1] in parent and parent[line[-1]] not in line:
                line.append(parent[line[-1]])

    def is_a(self, thing: str, kind: str) -> bool:
        return kind in self.lineage.get(thing, ())

    def related(self, one: str, other: str) -> bool:
        return self.is_a(one, other) or self.is_a(other, one)

    def is_individual(self, thing: str) -> bool:
        return thing != OPEN and thing not in self.types

    def orders(self, fact: Fact) -> Iterator[tuple[str, ...]]:
        """The fact's arguments, in each order that means the same."""
        yield (arguments := fact.arguments)
        if self.predicates[fact.predicate].symmetric and arguments[-1] != arguments[-2]:
            yield (*arguments[:-2], arguments[-1], arguments[-2])

    def canonical(self, fact: Fact) -> Fact:
        order = min(self.orders(fact), key=lambda order: (order[-2:-1] == (OPEN,), order))
        return Fact(fact.predicate, order, fact.holds)

    def read(self, text: str, variables: bool = False) -> Fact:
        """Read `not connected(t1, _)`. Variables begin with a capital letter."""
        if not (found := _FACT.fullmatch(text)):
            raise InputError(f"{text!r} is not a fact, such as 'not heavier(pumpkin, _)'")
        negation, name, inside = found.groups()
        if name not in self.predicates:
            raise InputError(unknown("predicate", name, self.predicates))
        arguments, kinds = tuple(inside.replace(",", " ").split()), self.predicates[name].of
        if len(arguments) != len(kinds):
            raise InputError(f"{text!r} does not have the arguments of {name}({', '.join(kinds)})")
        for argument, kind in zip(arguments, kinds, strict=True):
            if argument == OPEN or (variables and is_variable(argument)):
                continue
            if argument not in self.lineage:
                raise InputError(unknown("thing", argument, self.lineage))
            if not self.is_a(argument, kind):
                raise InputError(f"in {text!r}, {argument} is not of the type {kind}")
        return self.canonical(Fact(name, arguments, not negation))
