import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.tracers.bkt.tracer import Bkt

ROLES = (ts.Population, ts.Tracer, ts.MasteryRule, ts.Sequencer)
PARTS = [part for role in ROLES for part in role.kinds().values()]
REQUIRED = {
    "dkt": {"epochs": 2},
    "any": {"rules": ["streak", "wheel-spinning"]},
    "all": {"rules": ["streak", "threshold"]},
    "chain": {
        "of": [{"kind": "placement", "items": 3}, "ask-teacher", "review", "leitner", "zpdes"]
    },
    "modelled": {
        "model": {
            "kind": "memory-bkt",
            "prior": 0.3,
            "learn": 0.2,
            "guess": 0.2,
            "slip": 0.1,
            "half_life_days": 1,
            "spacing": 1,
        }
    },
    "traced": {"tracer": Bkt(prior=0.3, learn=0.2, guess=0.2, slip=0.1)},
}


@pytest.mark.parametrize("part", PARTS, ids=lambda part: f"{part.role}: {part.kind}")
def test_every_part_conforms(part):
    ts.check(part(**REQUIRED.get(part.kind, {})))


class Steady(ts.Tracer):
    def predict(self, who, item, now):
        return np.full(len(who), 0.5)

    def belief(self, who, skill, now):
        return np.full(len(who), 0.5)

    def observe(self, who, item, correct, now):
        pass


class BatchDependent(Steady):
    def predict(self, who, item, now):
        return np.full(len(who), 1 / (1 + len(who)))


class Restless(Steady):
    def initial_state(self, roster):
        return {"asked": np.zeros(len(roster))}

    def predict(self, who, item, now):
        self.state["asked"][who] += 1
        return super().predict(who, item, now)


class Secretive(Steady):
    def prepare(self):
        self.answers = np.zeros(1000)

    def observe(self, who, item, correct, now):
        self.answers[who] += 1

    def predict(self, who, item, now):
        return 1 / (2 + self.answers[who])


class Gossip(Steady):
    def prepare(self):
        self.total = 0

    def observe(self, who, item, correct, now):
        self.total += correct.sum()

    def predict(self, who, item, now):
        return np.full(len(who), 1 / (2 + self.total))


class OneEach(Steady):
    def predict(self, who, item, now):
        by_student = np.zeros(len(self.state["key"]))
        by_student[who] = 1 / (2 + item)
        return by_student[who]


@pytest.mark.parametrize(
    ("part", "rule"),
    [
        (OneEach, "come twice"),
        (BatchDependent, "one student at a time"),
        (Restless, "asking must change nothing"),
        (Secretive, "kept in `state`"),
        (Gossip, "no prediction at or before"),
    ],
)
def test_a_faulty_part_is_caught(part, rule):
    with pytest.raises(AssertionError, match=rule):
        ts.check(part())
