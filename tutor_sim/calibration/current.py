"""The tutor that a log's students had, which is the baseline."""

import numpy as np

from tutor_sim.calibration.rule_replay import attempts_under
from tutor_sim.data.sequences import Sequences
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import Fixed, MasteryRule, Streak, Threshold
from tutor_sim.tutors.specs import read_rule
from tutor_sim.tutors.tutor import BatchTutor

_LEAST_OBEYED = 0.4
"""If practice goes on after more of a rule's stops than this leaves, it was not the rule."""
_LEAST_MATCH, _RESPONSES_TRIED = 0.15, 30_000


def infer_rule(found: Sequences, bkt: Tracer, limit: int) -> tuple[MasteryRule, str]:
    """The rule that most often stops just where the log's practice does, and that in words."""
    sample = _sample(found, limit)
    rules: list[MasteryRule] = [
        Fixed(attempts=int(np.bincount(found.lengths).argmax())),
        *(Streak(length=length) for length in (3, 2, 4, 5, 1, 6, 10)),
        *(Threshold(at=at) for at in (0.95, 0.9, 0.85, 0.8, 0.98, 0.99)),
    ]
    matches = []
    for rule in rules:
        tutor = BatchTutor(
            tracer=bkt if rule.needs_tracer else None, mastery=rule, max_attempts=limit + 2
        )
        attempts, stopped = attempts_under(sample.log, tutor)
        agrees = stopped & (attempts == sample.lengths)
        matches.append(agrees.mean() * (agrees.sum() >= _LEAST_OBEYED * stopped.sum()))
    rule, match = rules[np.argmax(matches)], max(matches)
    if match >= _LEAST_MATCH:
        return (
            rule,
            f"{name_of(rule)}, which stops just where {match:.0%} of the log's practice does",
        )
    rule = Fixed(attempts=round(float(found.lengths.clip(max=limit).mean())))
    return rule, f"{name_of(rule)}, the log's mean, since no rule matches where its practice stops"


def name_of(rule: MasteryRule) -> str:
    """As it could be typed."""
    return read_rule(rule.model_dump(mode="json", exclude_none=True))[0]


def _sample(found: Sequences, limit: int) -> Sequences:
    """Some students' sequences, cut just past the limit."""
    log = found.log
    kept = np.zeros(len(log), np.bool_)
    kept[found.rows[found.attempt <= limit]] = True
    _, studied = log.trials
    share = _RESPONSES_TRIED / kept.sum()
    students = np.random.default_rng(0).permutation(len(log.roster)) < max(
        share * len(log.roster), 20
    )
    return Sequences.of(log.take(np.flatnonzero(~studied)[kept]).select(students))
