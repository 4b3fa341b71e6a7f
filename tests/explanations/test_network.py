import math
import random

import numpy as np
import pytest

from tutor_sim.explanations.network import Pooled, Shared, Trained, Untrained
from tutor_sim.explanations.problem import Answer


@pytest.fixture(scope="module")
def noisy(pumpkin):
    """Pairs of references, each of which has its own class more often than not."""
    rng, answers = random.Random(0), []
    for problem in [*pumpkin.problems.values()] * 40:
        chosen = rng.sample(problem.classes, 2)
        text = " ".join(each.reference.text for each in chosen)
        reading = problem.read(text.replace("horizontal", "") if rng.random() < 0.4 else text)
        classes = [each.name for each in chosen if rng.random() < 0.7]
        answers.append(Answer(reading, "", frozenset(classes)))
    return answers


@pytest.mark.parametrize("kind", [Untrained, Trained])
def test_posteriors_equal_pyagrums(kind, pumpkin, noisy):
    pytest.importorskip("pyagrum")
    from tests.explanations.agrum import PaperNetwork

    network = kind(0.7).fit(noisy)
    oracles = {each: PaperNetwork(each, network.table) for each in pumpkin.problems.values()}
    for reading, *_ in noisy[:20]:
        expected = oracles[reading.problem].posteriors(reading, 0.7)
        assert network.posteriors(reading) == pytest.approx(expected, abs=1e-9)


def test_soft_evidence_equals_pyagrums(noisy):
    pyagrum = pytest.importorskip("pyagrum")
    from tests.explanations.agrum import add

    network = Shared(0.7).fit(noisy)
    for reading, *_ in noisy[:10]:
        oracle, evidence = pyagrum.BayesNet(), {}
        parents = [[] for _ in reading.problem.classes]
        for at, (of, row, _, weight) in enumerate(network.instances(reading)):
            add(oracle, f"match{at}", [], lambda _: 0.5)
            add(oracle, f"instance{at}", [f"match{at}"], lambda v, r=row: v[0] * network.table[r])
            evidence[f"match{at}"] = [1 - weight, weight]
            parents[of].append(f"instance{at}")
        for of, names in enumerate(parents):
            add(oracle, f"class{of}", names, any)
        engine = pyagrum.LazyPropagation(oracle)
        engine.setEvidence(evidence)
        expected = [engine.posterior(f"class{of}")[1] for of in range(len(parents))]
        assert network.posteriors(reading) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("kind", [Trained, Pooled, Shared])
def test_em_never_lowers_its_objective(kind, noisy):
    for answers in (noisy, noisy[:15], noisy[1::2]):
        gains = np.diff(kind(0.7).fit(answers).objectives)
        assert gains.min() >= -1e-9
        assert gains.sum() > 0


def test_em_ends_at_a_maximum_of_the_posterior(noisy):
    network = Pooled(0.7).fit(noisy)
    priors = {each.row: each.prior for a in noisy for each in network.instances(a.reading)}

    def objective():
        table = network.table
        total = sum(
            p * math.log(table[r]) + (1 - p) * math.log1p(-table[r]) for r, p in priors.items()
        )
        for reading, _, classes, _ in noisy:
            for each, p in zip(reading.problem.classes, network.posteriors(reading), strict=True):
                total += math.log(p if each.name in classes else 1 - p)
        return total

    best = objective()
    assert best == pytest.approx(network.objectives[-1])
    for row, theta in list(network.table.items()):
        for changed in (theta * 0.8, theta + (1 - theta) * 0.2):
            network.table[row] = changed
            assert objective() < best
        network.table[row] = theta
