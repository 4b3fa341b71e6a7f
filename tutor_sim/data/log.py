"""The one log type, for real and simulated responses alike."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, check_indices
from tutor_sim.base.errors import InputError
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.data.stamps import shown_times

_PER_RESPONSE = (
    "student",
    "item",
    "correct",
    "time",
    "sent",
    "seconds",
    "skill",
    "known",
    "is_test",
    "condition",
)
JOINER = "~~"
NO_CONDITION = -1
PHASES = ("practice", "study", "test")


def categorical() -> pl.Categorical:
    """A type for a column of names. Its codes are its own, so they go when the column does."""
    return pl.Categorical(pl.Categories.random())


def skill_cells(curriculum: Curriculum) -> list[str]:
    """Each item's skills, as one cell of a log."""
    names = curriculum.skills
    return [JOINER.join(names[skill] for skill in tags) for tags in curriculum.item_skills]


class Studies(NamedTuple):
    """Trials in which the student was shown the answer. They teach, but are not responses.

    They are kept apart, so that nothing can take one for a wrong answer.

    Examples
    --------
    >>> log.studies is None
    True
    """

    before: Ints
    """For each, how many of the log's responses come before it."""
    columns: dict[str, Array]
    """As the log's own: `student`, `item`, and any others."""


@dataclass(frozen=True, eq=False, repr=False)
class ResponseLog:
    """Real or simulated responses, ordered by student and then by time. `read_log` makes one.

    The arrays have an entry for each response.

    Examples
    --------
    >>> len(log), log.curriculum.skills
    (3000, ('add', 'carry', 'multiply'))
    >>> log.select(np.arange(100) < 10)
    300 responses, 10 students, 3 skills
    """

    curriculum: Curriculum
    """The skills and items."""
    roster: Roster
    """The students."""
    student: NDArray[np.int32]
    """An index into `roster.names`."""
    item: NDArray[np.int32]
    """An index into `curriculum.items`."""
    correct: Bools
    """Whether the answer was right."""
    time: Floats | None = None
    """Seconds since any fixed moment, as the log has them. Models are given `shown` instead."""
    seconds: Floats | None = None
    """How long the answer took. NaN where that is not known."""
    skill: NDArray[np.int32] | None = None
    """Simulated logs only: the skill that the item was chosen for."""
    known: Bools | None = None
    """Simulated logs only: whether that skill was truly known before the answer."""
    person: Ints | None = None
    """Per student. Equal where one simulated student met several tutors; splits keep those
    together, because they share their luck."""
    notes: tuple[str, ...] = ()
    """What reading found: the columns used, and the rows left out."""
    sent: Bools | None = None
    """Where `time` may be when the answer was sent, and not when the item was shown."""
    is_test: Bools | None = None
    """Whether the response is part of a test, and so an outcome. If None, none is."""
    condition: NDArray[np.int32] | None = None
    """In an experiment: an index into `conditions`, or −1 for none."""
    conditions: tuple[str, ...] = ()
    """Their names, in natural order."""
    studies: Studies | None = None
    """Study trials, if there were any."""

    def __post_init__(self) -> None:
        """Kernels check no bounds."""
        for name, column in self._columns().items():
            if len(column) != len(self):
                raise InputError(f"a log's {name} must have an entry for each response")
        check_indices("student", self.student, len(self.roster))
        check_indices("item", self.item, len(self.curriculum.items))
        if self.studies is not None:
            check_indices("before", self.studies.before, len(self) + 1)
        if self.skill is not None:
            check_indices("skill", self.skill, len(self.curriculum.skills))

    def __len__(self) -> int:
        return len(self.student)

    def __repr__(self) -> str:
        counts: dict[str, Sized] = {
            "response": self,
            "student": self.roster,
            "skill": self.curriculum.skills,
        }
        return ", ".join(
            f"{len(things):,} {noun}{'s' * (len(things) != 1)}" for noun, things in counts.items()
        )

    @cached_property
    def starts(self) -> Ints:
        """Student `s` has the rows from `starts[s]` up to `starts[s + 1]`."""
        return np.searchsorted(self.student, np.arange(len(self.roster) + 1, dtype=np.int32))

    @cached_property
    def shown(self) -> Floats | None:
        """When each item was shown, on a clock that says nothing of how long its answer took."""
        if self.time is None or self.sent is None or not self.sent.any():
            return self.time
        if self.studies is None:
            return shown_times(self.time, self.sent, self.starts)
        trials, studied = self.trials
        return cast(Floats, trials.shown)[~studied]

    @property
    def trials(self) -> tuple[Self, Bools]:
        """The log with its study trials as rows, in their places, and which rows those are."""
        if self.studies is None:
            return self, np.zeros(len(self), np.bool_)
        before, studies = self.studies
        columns: dict[str, Any] = {
            name: np.insert(column, before, studies.get(name, 0))
            for name, column in self._columns().items()
        }
        studied = np.insert(np.zeros(len(self), np.bool_), before, True)
        return replace(self, studies=None, **columns), studied

    def setting_aside(self, studied: Bools) -> Self:
        """The reverse of `trials`: a log in which these rows are study trials."""
        if not studied.any():
            return self
        columns = {name: column[studied] for name, column in self._columns().items()}
        studies = Studies((~studied).cumsum()[studied], columns)
        return replace(self._rows(~studied), studies=studies)

    def take(self, trials: Array) -> Self:
        """Some rows of `trials`, by a mask or by ascending indices. The roster stays whole."""
        whole, studied = self.trials
        return whole._rows(trials).setting_aside(studied[trials])

    def spelt_as(self, other: Curriculum) -> Self:
        """The same log, with another curriculum's spelling of the names that they share."""
        curriculum = self.curriculum.spelt_as(other)
        return self if curriculum is self.curriculum else replace(self, curriculum=curriculum)

    @cached_property
    def item_counts(self) -> Ints:
        """For each item of the curriculum, how often it was answered."""
        return np.bincount(self.item, minlength=len(self.curriculum.items))

    def select(self, students: Bools) -> Self:
        """The log of some students, with the whole curriculum."""
        whole, studied = self.trials
        rows = students[whole.student]
        return replace(
            whole._rows(rows),
            roster=self.roster.select(np.flatnonzero(students)),
            student=(students.cumsum(dtype=np.int32) - 1)[whole.student[rows]],
            person=None if self.person is None else self.person[students],
        ).setting_aside(studied[rows])

    def _columns(self) -> dict[str, Array]:
        columns = {name: getattr(self, name) for name in _PER_RESPONSE}
        return {name: column for name, column in columns.items() if column is not None}

    def _rows(self, rows: Array) -> Self:
        columns: dict[str, Any] = {name: column[rows] for name, column in self._columns().items()}
        return replace(self, **columns)

    def to_frame(self, names: pl.DataType | type[pl.DataType] = pl.String) -> pl.DataFrame:
        """A row per response or study trial, with names for ids. `~~` joins several skills.

        A study trial's `correct` is null. `names` is the type of the named columns: a categorical
        takes a quarter of the room.
        """

        def named(labels: Sequence[str | None] | None, codes: Array) -> pl.Series | None:
            return None if labels is None else pl.Series(labels).cast(names).gather(codes)

        log, studied = self.trials
        columns = {
            "student": named(log.roster.names, log.student),
            "item": named(log.curriculum.items, log.item),
            "skill": named(skill_cells(log.curriculum), log.item),
            "correct": pl.Series(log.correct.astype(np.int8)).scatter(studied.nonzero()[0], None),
            "time": log.time,
            "seconds": log.seconds,
            "group": named(log.roster.groups, log.student),
        }
        if log.is_test is not None or studied.any():
            tested = False if log.is_test is None else log.is_test
            columns["phase"] = named(PHASES, np.select([studied, tested], [1, 2]))
        if log.condition is not None:  # The last label is that of NO_CONDITION.
            columns["condition"] = named([*log.conditions, None], log.condition)
        present = {name: column for name, column in columns.items() if column is not None}
        return pl.DataFrame(present, nan_to_null=True)
