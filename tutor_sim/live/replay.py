"""Making a student's state again from their events, after an upgrade or an import.

This waits for the student's next call, so that neither need hold up a large log.
"""

from collections import defaultdict
from functools import partial

import numpy as np

from tutor_sim.base.errors import InputError
from tutor_sim.data.events import NO_REASON, Action, Status
from tutor_sim.live.students import Offer, Student
from tutor_sim.live.version import ANSWERS, Version
from tutor_sim.store.logbook import Logbook, Row
from tutor_sim.store.students import StudentRow, events_of


def replay(log: Logbook, row: StudentRow, version: Version, student: Student) -> None:
    """`student` must be as a newcomer is."""
    read, tutor, who = partial(events_of, log, row), version.tutor, student.who
    answers = read("responses", "step, time, correct, action, skill, item, reason")
    explanations: dict[int, list[Row]] = defaultdict(list)
    if tutor.tracer and not tutor.tracer.evidence_refusal:
        for step, *explanation in read("explanations", "step, skill, odds, time"):
            explanations[step].append(explanation)
    helped = {step for (step,) in read("visits", "step")}

    def before_answer(step: int) -> None:
        if step in helped:
            tutor.observe_help(who)
        for skill, odds, time in explanations[step]:
            own = version.from_log.skill[[skill]]
            tutor.observe_explanation(who, own, np.array([odds]), np.array([time]))

    now = -np.inf
    for (step, time, correct, *_), offer in zip(answers, _offers(version, answers), strict=True):
        before_answer(step)
        at = np.array([now := max(now, time)])
        if offer.reason.item() != NO_REASON:
            tutor.choose(who, at)  # It may skip a skill, or reopen one.
        tutor.observe(who, offer, ANSWERS[bool(correct)], at)
    # The count of answers would be too low if some were deleted.
    tutor.state["steps"][who] = steps = max((answer[0] + 1 for answer in answers), default=0)
    before_answer(steps)
    tutor.take_decisions()
    if answers:
        _note_changes(version, student, read("decisions", "skill, status"), now)


def _offers(version: Version, answers: list[Row]) -> list[Offer]:
    """An imported answer has neither an action nor a reason."""
    table = np.array([answer[3:] for answer in answers], float).reshape(-1, 4)
    table = np.where(np.isnan(table), [Action.PRACTISE, np.nan, np.nan, NO_REASON], table)
    names = version.from_log
    limits = [len(Action), len(names.skill) - 1, len(names.item) - 1, len(names.reason) - 1]
    if not ((table >= [0, 0, 0, NO_REASON]) & (table < limits)).all():
        raise InputError("the log has been damaged or edited: a row of responses is out of range")
    action, skill, item, reason = np.ascontiguousarray(table.T, np.int64)
    offers = Offer.of_one(names.of(Offer(action.astype(np.int8), skill, item, reason, table[:, 0])))
    return [offers[at : at + 1] for at in range(len(answers))]


def _note_changes(version: Version, student: Student, decisions: list[Row], now: float) -> None:
    """So that the latest decision on each skill is, as ever, its status."""
    logged = {version.from_log.skill.item(skill): status for skill, status in decisions}
    for skill in np.flatnonzero(version.curriculum.pool_sizes).tolist():
        status = version.tutor.view.status.item(student.row, skill)
        if status != logged.get(skill, Status.OPEN):
            version.note_status(student, skill, status, now)
