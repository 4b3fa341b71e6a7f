"""One action from each of some students: the only place where truth meets belief."""

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints, cells
from tutor_sim.base.errors import InputError
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.engine.assignments import assignments
from tutor_sim.engine.outcomes import Tally
from tutor_sim.engine.recorder import Recorder
from tutor_sim.engine.sample import Sample
from tutor_sim.engine.world import World
from tutor_sim.tutors.view import Choices


class Lesson:
    """Students with their tutor, each on their own clock."""

    def __init__(
        self, world: World, roster: Roster, recorder: Recorder, sample: Sample | None = None
    ) -> None:
        self.roster = world.population.with_groups(roster)
        self.population = world.population.start(world.curriculum, self.roster, checked=False)
        self.tutor = world.tutor.start(world.curriculum, self.roster, checked=False)
        self.is_set = None if world.assigned is None else assignments(world.assigned, self.roster)
        """Students × skills, unless all are set every skill."""
        if self.is_set is not None:
            self.tutor.set_only(self.is_set)
        self.clock = np.zeros(len(roster))
        self.dropped_out = np.zeros(len(roster), np.bool_)
        self.tally = Tally(len(roster), len(world.curriculum.skills))
        self.recorder, self.sample = recorder, sample
        self.history = Recorder(0, len(roster) if world.tutor.refit else 0)
        """The answers that a refit may use."""

    def choose(self, who: Ints) -> Choices:
        choices = self.tutor.choose(who, self.clock.take(who))
        self._check_decisions()
        return choices

    def step(self, who: Ints, choices: Choices) -> None:
        """Each student answers and may learn; the tutor then updates and decides."""
        for action, rows, chosen in choices.by_action():
            if action == Action.EXPLAIN:
                self._explain(who[rows], chosen.skill)
            else:
                self._answer(who[rows], chosen, is_practice=action == Action.PRACTISE)
        self._check_decisions()

    def visit(self, who: Ints, choices: Choices, until: Floats, seconds: Floats) -> None:
        """Queue until some time, then be helped for some seconds: 0 if the session ended first."""
        now, helped = self.clock[who], np.flatnonzero(seconds)
        self.recorder.add(
            "visits",
            who,
            number=self.tally.visit(who, until - now, seconds),
            step=self.tutor.view.steps[who],
            time=now,
            skill=choices.skill,
            waited=until - now,
            seconds=seconds,
        )
        skill, item = choices.skill[helped], choices.item[helped]
        self.population.receive_help(who[helped], skill, item, until[helped])
        self.tutor.observe_help(who[helped])
        self.clock[who] = until + seconds

    def _answer(self, who: Ints, choices: Choices, is_practice: bool) -> None:
        now, steps = self.clock.take(who), self.tutor.view.steps
        skill, item = choices.skill, choices.item
        known = self.population.known(who, skill, now)
        forecast = self._forecast(who, choices, now) if self.recorder.wants(who) else None
        if is_practice:
            correct, seconds = self.population.respond(who, item, now)
            if self.sample:
                self.sample.add(self.tutor, who, choices, correct, now)
        else:
            correct, seconds = self.population.assess("placement", who, item, steps[who], now)
        if forecast is not None:
            self.recorder.add(
                "responses",
                who,
                step=steps[who],
                time=now,
                skill=skill,
                item=item,
                correct=correct,
                seconds=seconds,
                **forecast,
                known=known,
                reason=choices.reason,
                probability=choices.probability,
            )
        self.history.add("responses", who, time=now, item=item, correct=correct, seconds=seconds)
        self.clock[who] = now + seconds
        self.tally.answer(who, known & is_practice, seconds)
        self.dropped_out[self.population.drops_out(who, skill, correct)] = True
        self.tutor.observe(who, choices, correct, now)

    def _explain(self, who: Ints, skill: Ints) -> None:
        now, view = self.clock[who], self.tutor.view
        if (view.explained_at[who] == view.steps[who]).any():
            kind = self.tutor.sequencer.kind
            raise InputError(f"the sequencer {kind} may ask why only once between two answers")
        reading, seconds = self.population.explain(
            who, skill, cells(view.explanations, who, skill), now
        )
        odds = self.tutor.explaining.odds()[reading]
        self.recorder.add(
            "explanations",
            who,
            number=self.tally.explanation(who, seconds),
            step=view.steps[who],
            time=now,
            skill=skill,
            seconds=seconds,
            odds=odds,
            belief=self._belief(who, skill, now),
            known=self.population.known(who, skill, now),
        )
        self.clock[who] = now + seconds
        self.tutor.observe_explanation(who, skill, odds, now)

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
                    "decisions",
                    who,
                    number=number,
                    step=view.steps[who],
                    time=now,
                    skill=skill,
                    status=status,
                    attempts=attempts,
                    belief=self._belief(who, skill, now),
                    known=known,
                )
