"""How alike two sets of facts are: their largest common subgraph, over the larger graph.

A graph has a node for each fact, and an edge from it to each argument that is not open. Two facts
can be paired if they have one predicate and sign, and no argument of one rules out the other's.
"""

from collections.abc import Sequence
from itertools import permutations

lazy from scipy.optimize import linear_sum_assignment

from tutor_sim.explanations.facts import OPEN, Fact, Ontology

VAGUE = 0.75
"""What an edge is worth when one side names a type, and the other one of its members."""
MOST_VARIABLES = 3


def size(fact: Fact) -> int:
    return 1 + len(fact.arguments) - fact.arguments.count(OPEN)


def common(ontology: Ontology, one: Fact, other: Fact) -> float:
    """The size of what two facts share, or 0 if they cannot be paired."""
    if one.predicate != other.predicate or one.holds != other.holds:
        return 0.0
    best = 0.0
    for order in ontology.orders(one):
        shared = 1.0
        for mine, theirs in zip(order, other.arguments, strict=True):
            if mine == OPEN or theirs == OPEN:
                continue
            if mine != theirs and not ontology.related(mine, theirs):
                break
            shared += 1.0 if mine == theirs else VAGUE
        else:
            best = max(best, shared)
    return best


def likeness(ontology: Ontology, one: Fact, other: Fact) -> float:
    shared = common(ontology, one, other)
    return shared and shared / max(size(one), size(other))


def similarity(ontology: Ontology, said: Sequence[Fact], pattern: Sequence[Fact]) -> float:
    """From 0 to 1. Each of the pattern's variables stands for a different thing, or for none."""
    if not (said and pattern):
        return 0.0
    variables = sorted({variable for fact in pattern for variable in fact.variables})
    things = {thing for fact in said for thing in fact.arguments} - {OPEN}
    largest = 0.0
    for choice in set(permutations([*things, *[OPEN] * len(variables)], len(variables))):
        bound = [fact.bound(dict(zip(variables, choice, strict=True))) for fact in pattern]
        weights = [[common(ontology, one, other) for other in said] for one in bound]
        largest = max(largest, _best_pairing([row for row in weights if any(row)]))
    return largest / max(sum(map(size, said)), sum(map(size, pattern)))


def _best_pairing(weights: list[list[float]]) -> float:
    """The greatest total, taking at most one weight from each row and each column."""
    if len({row.index(max(row)) for row in weights}) == len(weights):
        return sum(map(max, weights))
    rows, columns = linear_sum_assignment(weights, maximize=True)
    return sum(weights[int(row)][int(column)] for row, column in zip(rows, columns, strict=True))
