"""Students' memories, moved on by the multiscale step. The tracer and the population share this."""

from abc import abstractmethod

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, check_indices
from tutor_sim.base.parts import State, Stateful
from tutor_sim.data.units import DAY
from tutor_sim.models.multiscale.memory import Store, seconds_between
from tutor_sim.models.multiscale.step import Memories, Outcomes, Trials, play
from tutor_sim.models.step import attempts_of

LASTING = DAY
"""What is left after this long counts as learnt."""
ASKING = Outcomes(np.empty(0, np.bool_), np.empty(0, np.bool_))
ONE_ITEM = np.empty(0)
"""The `item_share` of trials at particular items."""


class Remembering(Stateful):
    """A tracer has a column for each level of ability. A population has each student's own."""

    @abstractmethod
    def step_traits(self) -> tuple[Array, Array, tuple[float, ...]]:
        """The first three arguments of `play`."""

    def make_room(self, difficulty: Floats, levels: int) -> None:
        self.difficulty, self.store = difficulty, Store(levels)

    def newcomers(self, count: int) -> State:
        """`clock` has the time of the latest trial, as it was given and as the model counts it."""
        return {
            "form": np.zeros((count, self.store.values.shape[-1])),
            "clock": np.tile([np.inf, 0.0], (count, 1)),
            "newest": np.zeros(count, np.int64),
        }

    def chances(self, who: Ints, item: Ints, now: Floats) -> Floats:
        """Of a right answer, in each column."""
        return self.played(self.trials(who, item, now))

    def lasting_chances(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """On the skill's average item, a day later."""
        return self.played(self.on_average(who, skill, now, LASTING), share=self.item_share(skill))

    def take_in(self, who: Ints, item: Ints, answers: Bools | None, now: Floats) -> Floats:
        """Answers, or with none, study trials. Gives the chances that they had."""
        trials = self.trials(who, item, now, write=True)
        studied = np.full(len(who), answers is None)
        chances = self.played(trials, Outcomes(studied if answers is None else answers, studied))
        self.state["clock"][who, 0], self.state["clock"][who, 1] = now, trials.time
        return chances

    def trials(self, who: Ints, item: Ints, now: Floats, write: bool = False) -> Trials:
        answer, skill = attempts_of(self.curriculum, item)
        student, topic = np.concatenate([who, who[answer]]), np.concatenate([item, skill])
        topic[: len(who)] += len(self.curriculum.skills)
        store, newest = self.store, self.state["newest"]
        rows = store.make(student, topic, newest) if write else store.find(student, topic)
        first_attempt = answer.searchsorted(np.arange(len(who) + 1))
        item_part = self.difficulty[item], rows[: len(who)]
        return Trials(*self._when(who, now), *item_part, first_attempt, skill, rows[len(who) :])

    def on_average(self, who: Ints, skill: Ints, now: Floats, later: Floats | float) -> Trials:
        """Trials at items of difficulty 0, `later` by some seconds."""
        who, time, elapsed = self._when(who, now)
        item_part = np.zeros(len(who)), np.zeros(len(who), np.int64)
        attempts = np.arange(len(who) + 1), np.array(skill, np.int64), self.store.find(who, skill)
        return Trials(who, time + later, elapsed + later, *item_part, *attempts)

    def item_share(self, skill: Ints) -> Floats:
        return np.asarray(1 / self.curriculum.pool_sizes[skill].clip(min=1))

    def played(
        self,
        trials: Trials,
        outcomes: Outcomes = ASKING,
        share: Floats = ONE_ITEM,
        memories: Memories | None = None,
    ) -> Floats:
        memories = memories or Memories(self.store.values, self.store.seen, self.state["form"])
        return play(*self.step_traits(), memories, trials, outcomes, share, False)[0]

    def snapshot(self, who: Ints) -> State:
        saved = super().snapshot(who)
        del saved["newest"]  # Rows are the store's own affair.
        return saved | self.store.snapshot(who, self.state["newest"])

    def restore(self, who: Ints, saved: State, prefix: str = "") -> None:
        newest = self.state["newest"]
        super().restore(who, saved | {f"{prefix}newest": newest[who]}, prefix)
        own = {name: saved[prefix + name] for name in ("topics", "memories", "seen")}
        topics = len(self.curriculum.skills) + len(self.curriculum.items)
        check_indices("a saved topic", own["topics"], topics)
        own = {
            name: np.broadcast_to(rows, (len(who), *rows.shape[1:])) for name, rows in own.items()
        }
        self.store.restore(who, newest, own)

    def _when(self, who: Ints, now: Floats) -> tuple[Ints, Floats, Floats]:
        given, counted = self.state["clock"].take(who, axis=0).T
        elapsed = seconds_between(given, now)
        return np.array(who, np.int64), counted + elapsed, elapsed
