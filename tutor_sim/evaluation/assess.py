"""The work of one model on one split: fit, replay and tally. It shares nothing with any other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.errors import InputError
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.evaluation.scores import (
    SCORES,
    Scored,
    calibration_error,
    from_tally,
    scores,
)
from tutor_sim.tracers.model_file import Model, identities
from tutor_sim.tracers.replay import Wave, replay
from tutor_sim.tracers.tracer import Tracer

LAST_ATTEMPT = 30
"""Later attempts are counted with this one."""


@dataclass(frozen=True)
class Split:
    log: ResponseLog
    held_out: Bools
    """For each student of `log`."""
    training_log: ResponseLog | None = None
    """If not the log's other students."""

    @cached_property
    def train(self) -> ResponseLog:
        return self.training_log or self.log.select(~self.held_out)

    @cached_property
    def test(self) -> ResponseLog:
        return self.log if self.held_out.all() else self.log.select(self.held_out)

    @cached_property
    def sequences(self) -> Sequences:
        return Sequences.of(self.test)

    @cached_property
    def groups(self) -> Ints:
        """Of each held-out student, as a place in the sorted names of the whole log's groups."""
        return np.unique(self.log.roster.groups or (), return_inverse=True)[1][self.held_out]

    @cached_property
    def novelty(self) -> "Novelty":
        train = self.train
        practised = np.flatnonzero(train.item_counts)
        familiar = np.isin(identities(self.test), identities(train)).any(axis=0)
        return Novelty.of(self.test, train.curriculum, practised, np.asarray(familiar))


@dataclass(frozen=True)
class Novelty:
    """How much of a test log a model has met before."""

    familiar: Bools
    """For each student, whether they were in training."""
    rows: dict[str, int]
    """The responses with a student, item or skill that was not."""

    @classmethod
    def of(
        cls, test: ResponseLog, taught: Curriculum, practised: Ints, familiar: Bools
    ) -> "Novelty":
        items = {taught.items[item] for item in practised.tolist()}
        skills = {
            taught.skills[each] for each in np.unique(taught.skill_table[practised]) if each >= 0
        }
        curriculum, uses = test.curriculum, test.item_counts
        # The extra entry is for NO_SKILL.
        new_skill = np.array([*(skill not in skills for skill in curriculum.skills), False])
        rows = {
            "students": np.diff(test.starts)[~familiar].sum(),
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
    """Of each held-out student on each of SCORES."""
    novelty: Novelty


def assess(model: Tracer | Model, split: Split) -> Assessment:
    """Fit a tracer on the split's training students. A Model is fitted already."""
    if isinstance(model, Model):
        every_item = np.arange(len(model.curriculum.items))
        test = split.test.spelt_as(model.curriculum)
        familiar = model.was_fitted_on(split.log.spelt_as(model.curriculum))[split.held_out]
        novelty = Novelty.of(test, model.curriculum, every_item, familiar)
        return assess_predictions(*forecast(model.tracer, test), split, novelty)
    return assess_predictions(*forecast(model.fit(split.train), split.test), split, split.novelty)


def assess_predictions(
    p_correct: Floats, belief: Floats, split: Split, novelty: Novelty
) -> Assessment:
    test = split.test
    scored = Scored(test.correct, p_correct)
    tallies, sequence_scores = _by_sequence(scored, split.sequences)
    tallies["bin"] = scored.calibration()
    if groups := split.log.roster.groups:
        tallies["group"] = scored.tally(split.groups[test.student], len(set(groups)))
    figures = scored.overall() | {"calibration_error": calibration_error(tallies["bin"])}
    if test.known is not None:
        against_truth = scores(test.known, belief)
        figures |= {f"belief_{name}": against_truth[name] for name in ("auc", "rmse")}
    influence = scored.influence(test.student, len(test.roster))
    return Assessment(
        p_correct, figures | sequence_scores, tallies, scored.roc(), influence, novelty
    )


def forecast(
    tracer: Tracer, log: ResponseLog, before: Callable[[Wave[Tracer]], None] | None = None
) -> tuple[Floats, Floats]:
    """Predictions, and for a simulated log the beliefs that can be held against its truth."""
    p_correct, belief = np.empty(len(log)), np.empty(len(log))
    for wave in replay(tracer, log):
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
    scored: Scored, sequences: Sequences
) -> tuple[dict[str, Floats], dict[str, float | None]]:
    """Tallies by skill and by attempt, and the mean of each sequence's own scores."""
    tagged = Scored(scored.outcome[sequences.rows], scored.p[sequences.rows])
    attempt = np.minimum(sequences.attempt, LAST_ATTEMPT - 1)
    tallies = {
        "skill": tagged.tally(sequences.spread(sequences.skill), len(sequences.skill_starts) - 1),
        "attempt": tagged.tally(attempt, LAST_ATTEMPT),
    }
    each = from_tally(tagged.tally(sequences.spread(np.arange(len(sequences))), len(sequences)))
    means = {f"sequence_{name}": _mean_where_defined(each[name]) for name in SCORES}
    counts = {
        "sequences": len(sequences),
        "sequences_without_auc": int(np.isnan(each["auc"]).sum()),
    }
    return tallies, means | counts


def _mean_where_defined(values: Array) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
