"""The named features of the logistic tracer, counted as answers arrive."""

from typing import Literal

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.base.parts import State
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY, HOUR
from tutor_sim.tracers.predictor import Predictor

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
        state, answer = self.state, correct.astype(np.int64)
        if "latest" in state:
            place = state["total"][who].sum(axis=1) % _ANSWERS_KEPT
            state["latest"][who, place] = 2 * self.item_id[item] + answer
        state["total"][who, answer] += 1
        for rows, skill in self.curriculum.skills_of(item):
            student = who[rows]
            state["counts"][student, skill, answer[rows]] += 1
            if "recent" in state:
                state["recent"][student, skill] = self._recent(student, skill, now[rows])
                state["recent"][student, skill, :, answer[rows]] += 1
                state["last_time"][student, skill] = now[rows]

    def shared_values(self, who: Ints, item: Ints) -> Floats:
        """A column of ones, and then those of SHARED."""
        columns = [np.ones((len(who), 1))]
        if "item_counts" in self.features:
            columns.append(np.log1p(_item_counts(self.state["latest"], who, self.item_id[item])))
        if "total_counts" in self.features:
            columns.append(np.log1p(self.state["total"].take(who, axis=0)))
        return np.hstack(columns)

    def skill_values(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        counts, columns = self.state["counts"][who, skill], [np.empty((len(who), 0))]
        if "skill" in self.features:
            columns.append(np.ones((len(who), 1)))
        if "opportunities" in self.features:
            columns.append(counts.sum(axis=1, keepdims=True, dtype=np.float64))
        if "skill_counts" in self.features:
            columns.append(np.log1p(counts))
        if "skill_recent" in self.features:
            columns.append(np.log1p(self._recent(who, skill, now)).reshape(-1, 2 * len(_WINDOWS)))
        return np.hstack(columns)

    def _recent(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """Counts that fade with each window's time, so that no list of past times is needed.

        count now = count at the last answer × exp(−seconds since then / the window's seconds)
        """
        gap = (now - self.state["last_time"][who, skill]).clip(min=0)
        recent: Floats = (
            self.state["recent"][who, skill] * np.exp(-gap[:, None] / _SECONDS)[..., None]
        )
        return recent


@kernel
def _item_counts(latest: Array, who: Ints, item: Ints) -> Floats:
    counts = np.empty((len(who), 2))
    for row in range(len(who)):
        student, wrong, wrongs, rights = who[row], np.int32(2 * item[row]), 0, 0
        for place in range(latest.shape[1]):
            wrongs += latest[student, place] == wrong
            rights += latest[student, place] == wrong + 1
        counts[row, 0], counts[row, 1] = wrongs, rights
    return counts
