"""What a mastery rule would have done on a real log, as far as the log can say."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.data.events import Action, Status
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.tracers.replay import batches, waves
from tutor_sim.tutors.tutor import BatchTutor
from tutor_sim.tutors.view import Choices

_WITHIN = (3, 5, 10, 20)


@dataclass(frozen=True, repr=False)
class RuleReplay:
    """When a mastery rule would have stopped real students, from `replay_rule`.

    A sequence is one student on one skill.

    Examples
    --------
    >>> replayed = ts.replay_rule(log, "streak length=3")
    >>> replayed.stopped_within["attempts"].to_list()
    [3, 5, 10, 20]
    """

    rule: str
    """The rule's name."""
    cap: int
    """The attempts after which a skill is left anyway."""
    sequences: pl.DataFrame
    """A row per student and skill. The rule takes from `attempts_low` to `attempts_high`, which
    are equal where it is `answered`: it stopped within the `logged` attempts."""

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The share of sequences `answered`, and bounds on the mean and median attempts."""
        return self.sequences.select(_figures()).row(0, named=True)

    @cached_property
    def by_skill(self) -> pl.DataFrame:
        """The figures of `summary`, with a row for each skill."""
        return self.sequences.group_by("skill", maintain_order=True).agg(_figures())

    @cached_property
    def stopped_within(self) -> pl.DataFrame:
        """Bounds on the share of sequences that the rule stops within so many attempts."""
        return pl.concat(
            self.sequences.select(
                attempts=pl.lit(attempts, pl.Int64),
                low=(pl.col("attempts_high") <= attempts).mean(),
                high=(pl.col("attempts_low") <= attempts).mean(),
            )
            for attempts in _WITHIN
        )

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim replay-rule --json` prints."""
        tables = {"stopped_within": self.stopped_within, "skills": self.by_skill}
        figures = {"rule": self.rule, "cap": self.cap} | self.summary
        return figures | {name: frame.to_dicts() for name, frame in tables.items()}

    def __repr__(self) -> str:
        return f"<{self.rule}: the log answers for {self.summary['answered']:.0%} of sequences>"


def _figures() -> list[pl.Expr]:
    answered, low, high = pl.col("answered"), pl.col("attempts_low"), pl.col("attempts_high")
    return [
        pl.len().alias("sequences"),
        answered.mean(),
        pl.mean("logged"),
        low.mean(),
        high.mean(),
        low.median().alias("median_low"),
        high.median().alias("median_high"),
        (pl.col("logged") - low).filter(answered).sum().alias("attempts_saved"),
        pl.mean("next_correct").alias("next_correct"),
    ]


def replay_rule(log: ResponseLog, tutor: BatchTutor, name: str) -> RuleReplay:
    everyone = np.arange(len(log.roster))
    parts = [_replay(log.select(np.isin(everyone, batch)), tutor) for batch in batches(log)]
    return RuleReplay(name, tutor.max_attempts, pl.concat(parts))


def attempts_under(log: ResponseLog, tutor: BatchTutor) -> tuple[Ints, Bools]:
    """For each of `Sequences.of(log)`: the answers that the tutor asks for, and if it stops."""
    found = Sequences.of(log)
    attempts, stopped = found.lengths.copy(), np.zeros(len(found), np.bool_)
    for batch in map(np.sort, batches(log)):
        stops, _ = _played(log.select(np.isin(np.arange(len(log.roster)), batch)), tutor)
        own = np.flatnonzero(np.isin(found.student, batch))
        cell = batch.searchsorted(found.student[own]), found.skill[own]
        stopped[own] = stops.status[cell] != Status.OPEN
        attempts[own] = np.where(stopped[own], stops.attempts[cell], attempts[own])
    return attempts, stopped


def _played(log: ResponseLog, tutor: BatchTutor) -> tuple[_Stops, Floats]:
    """With the time of each student's last answer. The log must be of one batch."""
    stops = _Stops(tutor.start(log.curriculum, log.roster, checked=False))
    (batch,), now = batches(log), np.zeros(len(log.roster))
    for _, place, item, correct, time in waves(log, batch):
        now[batch[place]] = time
        stops.answer(batch[place], item, correct, time)
    return stops, now


def _replay(log: ResponseLog, tutor: BatchTutor) -> pl.DataFrame:
    (stops, now), found = _played(log, tutor), Sequences.of(log)
    cell = found.student, found.skill
    logged, status = stops.attempts[cell], stops.status[cell]
    fewest = stops.fewest_possible(now)[cell]
    has_next = (status == Status.MASTERED) & (logged < found.lengths)
    following = found.rows[found.starts[:-1] + logged * has_next]
    return pl.DataFrame(
        {
            "student": pl.Series(log.roster.names).gather(found.student),
            "skill": pl.Series(log.curriculum.skills).gather(found.skill),
            "logged": found.lengths,
            "answered": status != Status.OPEN,
            "mastered": status == Status.MASTERED,
            "attempts_low": fewest,
            "attempts_high": np.where(status != Status.OPEN, logged, tutor.max_attempts),
            "next_correct": np.where(has_next, log.correct[following], np.nan),
        },
        nan_to_null=True,
    )


class _Stops:
    """When a started tutor's rule first stops each student's practice of each skill."""

    def __init__(self, tutor: BatchTutor) -> None:
        self._tutor = tutor
        self.status = np.zeros(tutor.view.status.shape, np.int8)
        self.attempts = np.zeros(self.status.shape, np.int64)

    def answer(self, who: Ints, item: Ints, correct: Array, now: Floats) -> None:
        tutor, view, curriculum = self._tutor, self._tutor.view, self._tutor.curriculum
        for rows, skill in curriculum.skills_of(item):
            # A tutor asks its rule before it turns to a skill, and so may skip it.
            new = view.attempts[who[rows], skill] == 0
            student, skill = who[rows][new], skill[new]
            self._note(student, skill, tutor.mastery.status(view, student, skill, now[rows][new]))
        choices = Choices.of(Action.PRACTISE, curriculum.first_skill[item], item)
        tutor.observe(who, choices, correct, now)
        for decision in tutor.take_decisions():
            self._note(*decision)

    def fewest_possible(self, now: Floats) -> Ints:
        """Carry on where the log ran out, with all answers right, and then with all wrong."""
        tutor, view = self._tutor, self._tutor.view
        everyone, logged = np.arange(len(now)), (self.status, self.attempts)
        saved, fewest = tutor.snapshot(everyone), np.full(self.status.shape, tutor.max_attempts)
        unanswered = (self.status == Status.OPEN) & (view.attempts > 0)
        for correct in (True, False):
            self.status, self.attempts = logged[0].copy(), logged[1].copy()
            for skill in np.flatnonzero(unanswered.any(axis=0)):
                who = np.flatnonzero(unanswered[:, skill])
                while (who := who[view.attempts[who, skill] < fewest[who, skill]]).size:
                    item = view.practise(who, np.full_like(who, skill)).item
                    self.answer(who, item, np.full(len(who), correct), now[who])
                    who = who[self.status[who, skill] == Status.OPEN]
            fewest = np.where(self.status == Status.OPEN, fewest, self.attempts.clip(max=fewest))
            tutor.restore(everyone, saved)
        return fewest

    def _note(self, who: Ints, skill: Ints, status: Array) -> None:
        first = (self.status[who, skill] == Status.OPEN) & (status != Status.OPEN)
        cell = who[first], skill[first]
        self.status[cell], self.attempts[cell] = status[first], self._tutor.view.attempts[cell]
