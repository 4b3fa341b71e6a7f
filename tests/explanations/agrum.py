"""The paper's whole network in pyAgrum, rule nodes included, as an oracle and a yardstick."""

from itertools import product

import pyagrum

from tutor_sim.explanations.network import NOISE


def add(network, name, parents, chance):
    """A Boolean node, which is true with probability `chance(its parents' values)`."""
    network.add(name, 2)
    for parent in parents:
        network.addArc(parent, name)
    for values in product((False, True), repeat=len(parents)):
        p = float(chance(values))
        network.cpt(name)[dict(zip(parents, map(int, values), strict=True))] = [1 - p, p]


def noisy_or(values):
    return 1 - NOISE if any(values) else NOISE


class PaperNetwork:
    def __init__(self, problem, table):
        self.network, closure = pyagrum.BayesNet(), problem.closure
        self.nodes = {fact: f"fact{at}" for at, fact in enumerate(closure.facts)}
        steps = {}
        for fact, node in self.nodes.items():
            step = closure.reason.get(fact)
            if step and step not in steps:
                steps[step] = f"rule{len(steps)}"
                premises = sorted({self.nodes[premise] for premise in step.premises})
                add(self.network, steps[step], premises, noisy_or)
            add(self.network, node, [steps[step]] if step else [], noisy_or)
        self.classes = [f"class{of}" for of in range(len(problem.classes))]
        for of, each in enumerate(problem.classes):
            names = [f"instance{of}-{number}" for number in range(len(each.instances))]
            for number, facts in enumerate(each.instances):

                def chance(values, row=(problem.name, of, number)):
                    return table.get((*row, values), noisy_or(values))

                add(self.network, names[number], [self.nodes[fact] for fact in facts], chance)
            add(self.network, self.classes[of], names, any)
        self.engine = pyagrum.LazyPropagation(self.network)
        self.engine.setNumberOfThreads(1)
        self.engine.setTargets(set(self.classes))

    def posteriors(self, reading, threshold):
        self.engine.updateEvidence(
            {node: int(reading.grades.get(f, 0) >= threshold) for f, node in self.nodes.items()}
        )
        self.engine.makeInference()
        return [self.engine.posterior(name)[1] for name in self.classes]
