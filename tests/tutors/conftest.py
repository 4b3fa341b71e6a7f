import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster


class Pupil:
    """One student, who gives scripted answers."""

    who = np.arange(1)

    def __init__(self, tutor, **curriculum):
        settings = {"curriculum": {"skills": 3} | curriculum, "populations": {"p": "bkt"}}
        scenario = ts.load_scenario(settings | {"tutors": {"t": tutor}})
        self.tutor = scenario.tutors["t"].start(scenario.curriculum, Roster(["pupil"]))
        self.items, self.probabilities = [], []

    @property
    def names(self):
        return [self.tutor.curriculum.items[item] for item in self.items]

    def answer(self, answers, day=0):
        """The skills that the tutor chose, until the answers ran out or it gave no item."""
        now, skills = np.array([day * 86_400.0]), []
        for answer in answers:
            choices = self.tutor.choose(self.who, now)
            self.action = choices.action[0]
            if self.action not in (Action.PRACTISE, Action.ASSESS):
                break
            self.tutor.observe(self.who, choices, np.array([answer == "1"]), now)
            skills.append(choices.skill[0])
            self.items.append(choices.item[0])
            self.probabilities.append(choices.probability[0])
        return skills


@pytest.fixture
def pupil():
    return Pupil
