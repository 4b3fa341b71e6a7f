"""Students' memories, moved on by the multiscale step. The tracer and the population share this."""

from abc import abstractmethod

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints, check_indices, kernel
from tutor_sim.base.parts import State, Stateful
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.units import DAY
from tutor_sim.models.multiscale.memory import Store, seconds_between
from tutor_sim.models.multiscale.step import Memories, Outcomes, Tape, Trials, form_left, play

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

    @abstractmethod
    def item_difficulty(self) -> Floats: ...

    def make_room(self, levels: int) -> None:
        self.store = Store(levels)
        self.item_shares = 1 / np.maximum(self.curriculum.pool_sizes, 1)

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
        return self.played(self.on_average(who, skill, now, LASTING), share=self.item_shares[skill])

    def take_in(self, who: Ints, item: Ints, outcomes: Outcomes, now: Floats) -> Floats:
        """Gives the chances that the answers had."""
        trials = self.trials(who, item, now, write=True)
        self.state["clock"][who, 0], self.state["clock"][who, 1] = now, trials.time
        return self.played(trials, outcomes)

    def trials(self, who: Ints, item: Ints, now: Floats, write: bool = False) -> Trials:
        curriculum, store, count = self.curriculum, self.store, len(who)
        who, item = np.array(who, np.int64), np.array(item, np.int64)
        student, topic, first = _topics(curriculum.skill_table, len(curriculum.skills), who, item)
        newest = self.state["newest"]
        rows = store.make(student, topic, newest) if write else store.find(student, topic)
        when = _when(self.state["clock"], who, np.array(now, np.float64), np.zeros(count))
        item_part = self.item_difficulty().take(item), rows[:count]
        return Trials(who, *when, *item_part, first, topic[count:], rows[count:])

    def on_average(self, who: Ints, skill: Ints, now: Floats, later: Floats | float) -> Trials:
        """Trials at items of difficulty 0, `later` by some seconds."""
        who, skill, zeros = np.array(who, np.int64), np.array(skill, np.int64), np.zeros(len(who))
        when = _when(self.state["clock"], who, np.array(now, np.float64), zeros + later)
        attempts = np.arange(len(who) + 1), skill, self.store.find(who, skill)
        return Trials(who, *when, zeros, np.zeros(len(who), np.int64), *attempts)

    def played(
        self,
        trials: Trials,
        outcomes: Outcomes = ASKING,
        share: Floats = ONE_ITEM,
        tape: Tape | None = None,
    ) -> Floats:
        levels = self.store.values.shape[-1]
        tape = tape or Tape.of(self.curriculum.skill_table.shape[1], levels)
        p_correct = np.empty((len(trials.time), levels))
        play(*self.step_traits(), self.memories, trials, outcomes, share, tape, p_correct)
        return p_correct

    @property
    def memories(self) -> Memories:
        return Memories(self.store.values, self.store.seen, self.state["form"])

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


@kernel
def _topics(skill_table: Ints, skills: int, who: Ints, item: Ints) -> tuple[Ints, Ints, Ints]:
    """Students and topics, for the items and then for their attempts, and each's first attempt."""
    count, first_attempt = len(who), np.zeros(len(who) + 1, np.int64)
    student, topic = np.empty((2, len(who) * (1 + skill_table.shape[1])), np.int64)
    for row in range(len(who)):
        student[row], topic[row] = who[row], skills + item[row]
        for slot in range(skill_table.shape[1]):
            if skill_table[item[row], slot] != NO_SKILL:
                student[count], topic[count] = who[row], skill_table[item[row], slot]
                count += 1
        first_attempt[row + 1] = count - len(who)
    return student[:count], topic[:count], first_attempt


@kernel
def _when(clock: Floats, who: Ints, now: Floats, later: Floats) -> tuple[Floats, Floats]:
    """The `time` and `form_left` of trials."""
    time, left = np.empty(len(who)), np.empty(len(who))
    for row, student in enumerate(who):
        elapsed = seconds_between(clock[student, 0], now[row]) + later[row]
        time[row], left[row] = clock[student, 1] + elapsed, form_left(elapsed)
    return time, left
