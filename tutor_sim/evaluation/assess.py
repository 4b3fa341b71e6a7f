"""The work of one model on one split: fit, replay and tally. It shares nothing with any other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.errors import InputError
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import DAY
from tutor_sim.evaluation.scores import (
    SCORES,
    Scored,
    calibration_error,
    from_tally,
    scores,
)
from tutor_sim.evaluation.splits import people, stretches
from tutor_sim.tracers.model_file import Model, identities
from tutor_sim.tracers.replay import Wave, predictions, replay
from tutor_sim.tracers.tracer import Tracer

LAST_ATTEMPT = 30
"""Later attempts are counted with this one."""
WEEK = 7 * DAY


@dataclass(frozen=True)
class Split:
    log: ResponseLog
    held_out: Bools
    """For each student of `log`."""
    training_log: ResponseLog | None = None
    """If not the log's other students."""
    future: Bools | None = None
    """If not all of the held-out students' responses are scored: for each of `log`, if it is."""

    @cached_property
    def train(self) -> ResponseLog:
        return self.training_log or self.log.select(~self.held_out)

    @cached_property
    def test(self) -> ResponseLog:
        return self.log if self.held_out.all() else self.log.select(self.held_out)

    @cached_property
    def scored(self) -> Bools | slice:
        """The rows of `test` that count. The others are only history."""
        return slice(None) if self.future is None else self.future[self.held_out[self.log.student]]

    @cached_property
    def sequences(self) -> Sequences:
        return Sequences.of(self.test)

    @cached_property
    def groups(self) -> Ints:
        """Of each held-out student, as a place in the sorted names of the whole log's groups."""
        return np.unique(self.log.roster.groups or (), return_inverse=True)[1][self.held_out]

    @cached_property
    def novelty(self) -> Novelty:
        train = self.train
        practised = np.flatnonzero(train.item_counts)
        met = np.asarray(np.isin(identities(self.test), identities(train)).any(axis=0))
        novelty = Novelty.of(self.test, self.scored, train.curriculum, practised, met)
        # A student's past is no part of their future.
        return novelty if self.future is None else replace(novelty, familiar=np.zeros_like(met))

    @cached_property
    def breakdowns(self) -> dict[str, tuple[Array, int]]:
        """For each way to divide the scored responses: their parts, and how many there can be."""
        log, test, scored = self.log, self.test, self.scored
        parts: dict[str, tuple[Array, int]] = {}
        parts["item"] = test.item[scored], len(log.curriculum.items)
        if groups := log.roster.groups:
            parts["group"] = self.groups[test.student[scored]], len(set(groups))
        if test.time is not None:
            start, weeks = log_weeks(log)
            parts["week"] = weeks.searchsorted((test.time[scored] - start) // WEEK), len(weeks)
        return parts

    @cached_property
    def units(self) -> tuple[Array, int]:
        """The independent unit of each scored response, and how many there are."""
        if self.future is None or people(self.log).any():
            return self.test.student[self.scored], len(self.test.roster)
        units = stretches(self.future)
        return units, int(units[-1]) + 1


def log_weeks(log: ResponseLog) -> tuple[float, Floats]:
    """The time of the first answer, and the weeks since then, from 0, that have any."""
    if log.time is None:
        return 0.0, np.empty(0)
    start = log.time.min()
    return start, pl.Series((log.time - start) // WEEK).unique().sort().to_numpy()


@dataclass(frozen=True)
class Novelty:
    """How much of a test log a model has met before."""

    familiar: Bools
    """For each student, whether they were in training."""
    rows: dict[str, int]
    """The responses with a student, item or skill that was not."""

    @classmethod
    def of(
        cls,
        test: ResponseLog,
        scored: Bools | slice,
        taught: Curriculum,
        practised: Ints,
        familiar: Bools,
    ) -> Novelty:
        items = {taught.items[item] for item in practised.tolist()}
        skills = {
            taught.skills[each] for each in np.unique(taught.skill_table[practised]) if each >= 0
        }
        curriculum = test.curriculum
        uses = np.bincount(test.item[scored], minlength=len(curriculum.items))
        # The extra entry is for NO_SKILL.
        new_skill = np.array([*(skill not in skills for skill in curriculum.skills), False])
        rows = {
            "students": (~familiar)[test.student[scored]].sum(),
            "items": uses[[item not in items for item in curriculum.items]].sum(),
            "skills": uses[new_skill[curriculum.skill_table].any(axis=1)].sum(),
        }
        return cls(familiar, {name: int(count) for name, count in rows.items()})


@dataclass(frozen=True)
class Assessment:
    p_correct: Floats
    scores: dict[str, float | None]
    tallies: dict[str, Floats]
    roc: Floats
    influence: Floats
    """Of each of `Split.units` on each of SCORES."""
    novelty: Novelty


def assess(model: Tracer | Model, split: Split) -> Assessment:
    """Fit a tracer on the split's training students. A Model is fitted already."""
    if isinstance(model, Model):
        every_item = np.arange(len(model.curriculum.items))
        test = split.test.spelt_as(model.curriculum)
        familiar = model.was_fitted_on(split.log.spelt_as(model.curriculum))[split.held_out]
        novelty = Novelty.of(test, split.scored, model.curriculum, every_item, familiar)
        return assess_predictions(*forecast(model.tracer, test), split, novelty)
    return assess_predictions(*forecast(model.fit(split.train), split.test), split, split.novelty)


def assess_predictions(
    p_correct: Floats, belief: Floats, split: Split, novelty: Novelty
) -> Assessment:
    """The predictions and beliefs are of every row of `split.test`."""
    test, rows = split.test, split.scored
    scored = Scored(test.correct[rows], p_correct[rows])
    tallies, sequence_scores = _by_sequence(p_correct, split)
    tallies["bin"] = scored.calibration()
    tallies |= {name: scored.tally(*parts) for name, parts in split.breakdowns.items()}
    figures = scored.overall() | {"calibration_error": calibration_error(tallies["bin"])}
    if test.known is not None:
        against_truth = scores(test.known[rows], belief[rows])
        figures |= {f"belief_{name}": against_truth[name] for name in ("auc", "rmse")}
    influence = scored.influence(*split.units)
    return Assessment(
        scored.p, figures | sequence_scores, tallies, scored.roc(), influence, novelty
    )


def forecast(
    tracer: Tracer, log: ResponseLog, before: Callable[[Wave[Tracer]], None] | None = None
) -> tuple[Floats, Floats]:
    """Predictions, and for a simulated log the beliefs that can be held against its truth."""
    p_correct, belief = np.empty(len(log)), np.empty(len(log))
    if before is None and log.skill is None:
        p_correct = predictions(tracer, log)
    else:
        for wave in replay(tracer, log, whole_course=True):
            if before:
                before(wave)
            started, rows, who, item, now = wave
            p_correct[rows] = started.predict(who, item, now)
            if log.skill is not None:
                belief[rows] = started.belief(who, log.skill[rows].astype(np.int64), now)
    if not 0 <= p_correct.min() <= p_correct.max() <= 1:
        raise InputError(f"the tracer {tracer.kind} must predict chances from 0 to 1")
    return p_correct, belief


def _by_sequence(
    p_correct: Floats, split: Split
) -> tuple[dict[str, Floats], dict[str, float | None]]:
    """Tallies by skill and by attempt, and the mean of each sequence's own scores."""
    sequences = split.sequences
    kept = split.scored if isinstance(split.scored, slice) else split.scored[sequences.rows]
    rows, skill = sequences.rows[kept], sequences.spread(sequences.skill)[kept]
    tagged = Scored(split.test.correct[rows], p_correct[rows])
    attempt = np.minimum(sequences.attempt[kept], LAST_ATTEMPT - 1)
    tallies = {
        "skill": tagged.tally(skill, len(sequences.skill_starts) - 1),
        "attempt": tagged.tally(attempt, LAST_ATTEMPT),
    }
    each = from_tally(
        tagged.tally(sequences.spread(np.arange(len(sequences)))[kept], len(sequences))
    )
    present = each["responses"] > 0
    means = {f"sequence_{name}": _mean_where_defined(each[name]) for name in SCORES}
    counts = {
        "sequences": int(present.sum()),
        "sequences_without_auc": int(np.isnan(each["auc"][present]).sum()),
    }
    return tallies, means | counts


def _mean_where_defined(values: Array) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
