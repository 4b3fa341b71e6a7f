"""The named features of the logistic tracer, counted as answers arrive."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, inline, kernel
from tutor_sim.base.parts import State
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY, HOUR
from tutor_sim.tracers.lkt.fit import Design
from tutor_sim.tracers.predictor import Predictor
from tutor_sim.tracers.replay import rows_of, started_batches

Feature = Literal[
    "item", "skill", "opportunities", "skill_counts", "skill_recent", "item_counts", "total_counts"
]
_WINDOWS = {"hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY}
_SECONDS = np.array(list(_WINDOWS.values()))
_ANSWERS_KEPT = 512
"""An item's counts are over this many of the latest answers, so that state does not grow with
the number of items. Each is kept as twice its item, plus 1 if it was right."""

PER_SKILL: dict[Feature, list[str]] = {
    "skill": ["ease"],
    "opportunities": ["opportunities"],
    "skill_counts": ["wrong", "right"],
    "skill_recent": [f"{answer}_{window}" for window in _WINDOWS for answer in ("wrong", "right")],
}
"""Features with weights for each skill, and the names of their columns."""
SHARED: dict[Feature, list[str]] = {
    "item_counts": ["item_wrong", "item_right"],
    "total_counts": ["total_wrong", "total_right"],
}
_NO_ANSWERS = np.empty(0, np.bool_)
_ROWS_AT_ONCE = 2**14
"""Their features stay in the processor's cache."""


class _Used(NamedTuple):
    """Whether each feature is."""

    skill: bool
    opportunities: bool
    skill_counts: bool
    skill_recent: bool
    item_counts: bool
    total_counts: bool


class _Counts(NamedTuple):
    """The state, as the kernels take it. What no feature needs has no rows."""

    total: Array
    counts: Array
    recent: Array = np.empty((0, 0, 0, 0), np.float32)
    last_time: Floats = np.empty((0, 0))
    latest: Array = np.empty((0, 0), np.int32)


class WithFeatures(Predictor):
    """Keeps only what the chosen features need. Each count n enters as log(1 + n)."""

    features: list[Feature] = [
        "item",
        "skill",
        "skill_counts",
        "skill_recent",
        "item_counts",
        "total_counts",
    ]
    """What the regression uses."""

    def columns(self, among: dict[Feature, list[str]]) -> list[str]:
        return [name for feature in among if feature in self.features for name in among[feature]]

    def prepare(self) -> None:
        super().prepare()
        # An item that a log tags in several ways is still one item.
        self.item_id = self.curriculum.first_with_same_name
        self.skill_counts = self.curriculum.skill_counts.astype(np.int64)
        self.widths = 1 + len(self.columns(SHARED)), len(self.columns(PER_SKILL))
        self.used = _Used(*(feature in self.features for feature in _Used._fields))

    def initial_state(self, roster: Roster) -> State:
        students, skills = len(roster), len(self.curriculum.skills)
        state: State = {
            "total": np.zeros((students, 2), np.int32),
            "counts": np.zeros((students, skills, 2), np.int32),
        }
        if "skill_recent" in self.features:
            state["recent"] = np.zeros((students, skills, len(_WINDOWS), 2), np.float32)
            state["last_time"] = np.zeros((students, skills))
        if "item_counts" in self.features:
            state["latest"] = np.full((students, _ANSWERS_KEPT), -1, np.int32)
        return state

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        _observe(self._counts(), self.curriculum.skill_table, self.item_id, who, item, correct, now)

    def design(self, who: Ints, item: Ints, now: Floats, correct: Bools = _NO_ANSWERS) -> Design:
        """The features of some items, with a first shared column of ones.

        Any answers are taken in, each after its own features. A student may then come many times.
        """
        design = Design.empty(self.skill_counts[item], *self.widths, np.float64)
        tags = self.curriculum.skill_table
        _follow(self._counts(), self.used, tags, self.item_id, who, item, correct, now, design)
        return design

    def designs(self, log: ResponseLog) -> Iterator[tuple[Self, Ints, Ints, Design]]:
        """A log in pieces: a started copy, the rows, their items in its course, and features."""
        for students, started, place in started_batches(self, log):
            every_row, everyone = rows_of(log, students)
            for first in range(0, len(every_row), _ROWS_AT_ONCE):
                rows, who = (each[first : first + _ROWS_AT_ONCE] for each in (every_row, everyone))
                item = log.item[rows].astype(np.int64) if place is None else place[log.item[rows]]
                now = np.zeros(len(rows)) if log.shown is None else log.shown[rows]
                yield started, rows, item, started.design(who, item, now, log.correct[rows])

    def _counts(self) -> _Counts:
        return _Counts(**{name: rows for name, rows in self.state.items() if name != "key"})


@inline
def _fading(state: _Counts, student: int, skill: int, now: float, window: int) -> float:
    """What is left of a recent count. Since counts fade, no list of past times is needed."""
    gap = max(now - state.last_time[student, skill], 0.0)
    return float(np.exp(-gap / _SECONDS[window]))


@inline
def _note(
    state: _Counts, tags: Ints, item_id: Ints, student: int, item: int, answer: int, now: float
) -> None:
    if len(state.latest):
        place = (state.total[student, 0] + state.total[student, 1]) % _ANSWERS_KEPT
        state.latest[student, place] = 2 * item_id[item] + answer
    state.total[student, answer] += 1
    for slot in range(tags.shape[1]):
        skill = tags[item, slot]
        if skill < 0:
            break
        state.counts[student, skill, answer] += 1
        if len(state.recent):
            for window in range(len(_SECONDS)):
                left = _fading(state, student, skill, now, window)
                for each in range(2):
                    state.recent[student, skill, window, each] *= left
                state.recent[student, skill, window, answer] += 1
            state.last_time[student, skill] = now


@kernel
def _observe(
    state: _Counts, tags: Ints, item_id: Ints, who: Ints, item: Ints, correct: Bools, now: Floats
) -> None:
    for row in range(len(who)):
        _note(state, tags, item_id, who[row], item[row], int(correct[row]), now[row])


@kernel
def _follow(
    state: _Counts,
    used: _Used,
    tags: Ints,
    item_id: Ints,
    who: Ints,
    item: Ints,
    correct: Bools,
    now: Floats,
    design: Design,
) -> None:
    """Fill the design, in the order of SHARED and of PER_SKILL."""
    shared, per_skill, first_tag = design
    for row in range(len(who)):
        student, shared[row, 0] = who[row], 1
        if used.item_counts:
            wrong, wrongs, rights = np.int32(2 * item_id[item[row]]), 0, 0
            for place in range(_ANSWERS_KEPT):
                wrongs += state.latest[student, place] == wrong
                rights += state.latest[student, place] == wrong + 1
            shared[row, 1], shared[row, 2] = np.log(1 + wrongs), np.log(1 + rights)
        if used.total_counts:
            for answer in range(2):
                shared[row, answer - 2] = np.log(1 + state.total[student, answer])

        for tag in range(first_tag[row], first_tag[row + 1]):
            skill, column = tags[item[row], tag - first_tag[row]], 0
            wrongs, rights = state.counts[student, skill, 0], state.counts[student, skill, 1]
            if used.skill:
                per_skill[tag, column], column = 1, column + 1
            if used.opportunities:
                per_skill[tag, column], column = wrongs + rights, column + 1
            if used.skill_counts:
                per_skill[tag, column], column = np.log(1 + wrongs), column + 1
                per_skill[tag, column], column = np.log(1 + rights), column + 1
            for window in range(len(_SECONDS) if used.skill_recent else 0):
                left = _fading(state, student, skill, now[row], window)
                for answer in range(2):
                    recent = state.recent[student, skill, window, answer] * left
                    per_skill[tag, column], column = np.log1p(recent), column + 1
        if len(correct):
            _note(state, tags, item_id, student, item[row], int(correct[row]), now[row])
