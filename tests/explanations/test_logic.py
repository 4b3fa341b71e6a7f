"""The closure and the matcher, against brute force."""

import random
from itertools import permutations, product

import pytest

from tutor_sim.explanations.closure import Closure, Rule
from tutor_sim.explanations.facts import Fact, Ontology, Predicate
from tutor_sim.explanations.matcher import similarity

THINGS = ["a", "b", "c", "d"]
ONTOLOGY = Ontology(
    {"thing": ["pair", "c", "d"], "pair": ["a", "b"]},
    {
        "p": Predicate(of=["thing"]),
        "r": Predicate(of=["thing", "thing"]),
        "s": Predicate(of=["thing", "thing"], symmetric=True),
    },
)


def random_facts(rng, count, arguments, predicates="prs"):
    names = rng.choices(predicates, k=count)
    return [
        Fact(name, tuple(rng.choices(arguments, k=1 if name == "p" else 2)), rng.random() < 0.85)
        for name in names
    ]


def random_rule(rng, name):
    premises = random_facts(rng, rng.randint(1, 2), ["X", "Y", "Z", "X", "Y", "a"])
    bound = [variable for fact in premises for variable in fact.variables]
    conclusions = random_facts(rng, rng.randint(1, 2), [*bound, *bound, "d"])
    misconception = name if rng.random() < 0.3 else None
    return Rule(name, tuple(premises), tuple(conclusions), (), misconception)


def ordered(fact):
    return fact._replace(arguments=tuple(sorted(fact.arguments))) if fact.predicate == "s" else fact


def ground(rules):
    for rule in rules:
        variables = sorted({variable for fact in rule.premises for variable in fact.variables})
        for things in permutations(THINGS, len(variables)):
            binding = dict(zip(variables, things, strict=True))
            sides = rule.premises, rule.conclusions
            yield rule, *(frozenset(ordered(fact.bound(binding)) for fact in s) for s in sides)


def fixed_point(givens, rules):
    facts, steps = set(givens), list(ground(rules))
    while new := {f for _, needs, gives in steps if needs <= facts for f in gives} - facts:
        facts |= new
    return facts


def test_the_closure_equals_brute_force():
    derived = false = 0
    for seed in range(150):
        rng = random.Random(seed)
        givens = set(map(ordered, random_facts(rng, 6, THINGS)))
        rules = [random_rule(rng, f"rule{number}") for number in range(5)]
        closure = Closure(ONTOLOGY, sorted(givens), rules)
        facts = fixed_point(givens, rules)
        assert set(closure.facts) == facts
        assert set(closure.steps) == {step for step in ground(rules) if step[1] <= facts}
        sound = fixed_point(givens, [rule for rule in rules if not rule.misconception])
        for fact, misconceptions in closure.facts.items():
            assert bool(misconceptions) == (fact not in sound)
            known, used = set(givens), set()
            for step in closure.chain(fact):
                assert known >= set(step.premises)
                known |= set(step.conclusions)
                used.add(step.rule.misconception)
            assert fact in known
            assert used - {None} == misconceptions
        derived, false = derived + len(facts - givens), false + len(facts - sound)
    assert derived > 500
    assert false > 100


def test_a_type_does_not_link_two_facts():
    read = ONTOLOGY.read
    rule = Rule("chain", (read("r(X, Y)", True), read("r(Y, Z)", True)), (read("r(X, Z)", True),))
    for middle, follows in (("a", True), ("pair", False), ("_", False)):
        closure = Closure(ONTOLOGY, [read(f"r(c, {middle})"), read(f"r({middle}, d)")], [rule])
        assert (read("r(c, d)") in closure.facts) == follows


def edge(one, other):
    """What two arguments share, or None if they clash."""
    if "_" in (one, other):
        return 0
    if one == other:
        return 1
    vague = "thing" in (one, other) or {one, other} in ({"pair", "a"}, {"pair", "b"})
    return 0.75 if vague else None


def shared(one, other):
    if other is None or (one.predicate, one.holds) != (other.predicate, other.holds):
        return 0
    orders = [one.arguments, one.arguments[::-1]] if one.predicate == "s" else [one.arguments]
    edges = [list(map(edge, order, other.arguments, strict=False)) for order in orders]
    return max((1 + sum(each) for each in edges if None not in each), default=0)


def brute_similarity(said, pattern):
    things = {thing for fact in said for thing in fact.arguments} | {"_"}
    largest = max(
        sum(shared(fact.bound({"X": x, "Y": y}), mate) for fact, mate in zip(pattern, mates))  # noqa: B905
        for x, y in product(things, repeat=2)
        if x != y or x == "_"
        for mates in set(permutations([*said, *[None] * len(pattern)], len(pattern)))
    )
    sizes = [sum(1 + sum(a != "_" for a in f.arguments) for f in side) for side in (said, pattern)]
    return largest / max(sizes)


def test_the_matcher_equals_brute_force():
    grades = set()
    for seed in range(300):
        rng = random.Random(seed)
        arguments = ["a", "b", "c", "pair", "thing", "_"]
        said = random_facts(rng, rng.randint(1, 4), arguments, "rss")
        pattern = random_facts(rng, rng.randint(1, 3), [*arguments, "X", "Y", "X"], "prss")
        grade = similarity(ONTOLOGY, said, pattern)
        assert grade == pytest.approx(brute_similarity(said, pattern))
        assert similarity(ONTOLOGY, said, said[::-1]) == 1
        grades.add(grade)
    assert len(grades) > 40
