"""One answer from each of some students: the only place where truth meets belief."""

import numpy as np

from tutor_sim.core.arrays import Floats, Ints, cells
from tutor_sim.core.roster import Roster
from tutor_sim.engine.outcomes import Tally
from tutor_sim.engine.recorder import Recorder
from tutor_sim.engine.world import World
from tutor_sim.tutors.view import Choices


class Lesson:
    """Students with their tutor, each on their own clock."""

    def __init__(self, world: World, roster: Roster, recorder: Recorder) -> None:
        self.population = world.population.start(world.curriculum, roster)
        self.tutor = world.tutor.start(world.curriculum, roster)
        self.clock = np.zeros(len(roster))
        self.tally = Tally(len(roster), len(world.curriculum.skills))
        self.recorder = recorder

    def choose(self, who: Ints) -> Choices:
        choices = self.tutor.choose(who, self.clock[who])
        self._check_decisions()
        return choices

    def step(self, who: Ints, choices: Choices) -> None:
        """The student answers and may learn; the tutor then updates and decides."""
        now, skill, item = self.clock[who], choices.skill, choices.item
        known = self.population.known(who, skill, now)
        forecast = self._forecast(who, choices, now) if self.recorder.wants(who) else None
        correct, seconds = self.population.respond(who, item, now)
        if forecast is not None:
            self.recorder.add(
                "responses", who, step=self.tutor.view.steps[who], time=now, skill=skill,
                item=item, correct=correct, seconds=seconds, **forecast, known=known,
                reason=choices.reason, probability=choices.probability,
            )  # fmt: skip
        self.clock[who] = now + seconds
        self.tally.answer(who, known, seconds)
        self.tutor.observe(who, choices, correct, now)
        self._check_decisions()

    def _forecast(self, who: Ints, choices: Choices, now: Floats) -> dict[str, Floats]:
        tracer = self.tutor.tracer
        return {
            "p_correct": tracer.predict(who, choices.item, now) if tracer else now * np.nan,
            "belief": self._belief(who, choices.skill, now),
            "true_p_correct": self.population.p_correct(who, choices.item, now),
        }

    def _belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return self.tutor.tracer.belief(who, skill, now) if self.tutor.tracer else now * np.nan

    def _check_decisions(self) -> None:
        """Hold each of the tutor's new decisions against the truth."""
        for who, skill, status in self.tutor.take_decisions():
            now, view = self.clock[who], self.tutor.view
            known = self.population.known(who, skill, now)
            attempts = cells(view.attempts, who, skill)
            number = self.tally.decision(who, skill, status, known, attempts)
            if self.recorder.wants(who):
                self.recorder.add(
                    "decisions", who, number=number, step=view.steps[who], time=now, skill=skill,
                    status=status, attempts=attempts, belief=self._belief(who, skill, now),
                    known=known,
                )  # fmt: skip
