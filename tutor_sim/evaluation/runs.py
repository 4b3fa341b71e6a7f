"""Scoring a stored run's own tracers."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.errors import InputError, argument
from tutor_sim.base.parameters import with_other_skills
from tutor_sim.base.settings import Reading
from tutor_sim.data.arm import Arm
from tutor_sim.data.catalogue import places
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.assess import Novelty, Split, assess_predictions, forecast
from tutor_sim.evaluation.evaluate import Progress
from tutor_sim.evaluation.result import Evaluation
from tutor_sim.evaluation.totals import Totals
from tutor_sim.logs.runs import LIVE_ORDER, run_log
from tutor_sim.store.reader import StoredRun
from tutor_sim.tracers.replay import Wave
from tutor_sim.tracers.tracer import Tracer


def evaluate_run(run: StoredRun, arms: list[Arm], progress: Progress | None = None) -> Evaluation:
    """Replay each arm's responses to the tracer that its own tutor used."""
    traced = [arm for arm in arms if arm.settings.get("tracer")]
    if not traced:
        raise InputError(f"{run}: no tutor had a tracer. Name a model with {argument('models')}")
    if run.status == "live":  # A test's students may not have reached every arm yet.
        traced = [arm for arm in traced if run.has_responses(arm)] or traced
    totals = {}
    for arm in traced:
        log = run_log(run, [arm])
        everyone = np.ones(len(log.roster), np.bool_)
        # The tracer was made for this curriculum, before any of these students answered.
        novelty = Novelty(~everyone, {"students": len(log), "items": 0, "skills": 0})
        totals[arm.name] = Totals(log)
        totals[arm.name].add(
            everyone, assess_predictions(*_as_it_ran(run, arm, log), Split(log, everyone), novelty)
        )
        if progress:
            progress(1 / len(traced))
    responses = sum(each.responses for each in totals.values())
    method = f"each arm replayed to its own tracer{run.warn_if_partial(traced)}"
    return Evaluation(method, responses, totals)


def _as_it_ran(run: StoredRun, arm: Arm, log: ResponseLog) -> tuple[Floats, Floats]:
    """Predictions and beliefs, each from the tracer that was in use at the time."""
    assert log.person is not None
    assert log.time is not None
    stored = Reading(folder=None)
    if run.status == "live":
        return _as_served(run, arm, log)
    p_correct, belief = forecast(
        Tracer.read_any(arm.settings["tracer"], run, stored), log, _explanations(run, arm, log)
    )
    cohorts = dict(run.table("chunks", "first_student", "students", arm=arm.number).rows())
    for first, time, settings in run.table(
        "refits", "first_student", "time", "tracer", arm=arm.number
    ).rows():
        members = (first <= log.person) & (log.person < first + cohorts.get(first, 0))
        if members.any():
            refitted = forecast(
                Tracer.read_any(run.parsed(settings, "a refit"), run, stored), log.select(members)
            )
            rows = np.flatnonzero(members[log.student])
            later = log.time[rows] >= time
            p_correct[rows[later]], belief[rows[later]] = (each[later] for each in refitted)
    return p_correct, belief


def _as_served(run: StoredRun, arm: Arm, log: ResponseLog) -> tuple[Floats, Floats]:
    """An imported answer, or one from a version with no tracer, goes to the next that has one."""
    rows = run.table("responses", "student", "time", "version", arm=arm.number)
    version = rows.sort(*LIVE_ORDER, maintain_order=True)["version"].fill_null(1).to_numpy()
    p_correct, explain = np.empty(len(log)), _explanations(run, arm, log)
    for number, saved in reversed(list(enumerate(run.versions(arm), 1))):
        if settings := saved["tutor"].get("tracer"):
            tracer = Tracer.read_any(settings, run, Reading(folder=None))
            tracer = with_other_skills(tracer, saved["curriculum"]["skills"])
            predicted, _ = forecast(tracer, log, None if tracer.evidence_refusal else explain)
            p_correct[version <= number] = predicted[version <= number]
    return p_correct, np.empty(len(log))


def _explanations(run: StoredRun, arm: Arm, log: ResponseLog) -> Callable[[Wave[Tracer]], None]:
    """What shows a tracer the explanations that came just before each wave's answers."""
    answers = pl.DataFrame(
        {"student": log.person, "first": log.starts[:-1], "count": np.diff(log.starts)}
    )
    stored = run.table("explanations", "student", "step", "skill", "odds", "time", arm=arm.number)
    explained = stored.join(answers, on="student", maintain_order="left").filter(
        pl.col("step") < pl.col("count")
    )
    row, skill, odds, time = (
        column.to_numpy(writable=True)
        for column in explained.select(pl.col("first") + pl.col("step"), "skill", "odds", "time")
    )
    skill = places(run.of(arm).curriculum.skills, log.curriculum.skills)[skill]

    def show(wave: Wave[Tracer]) -> None:
        first, last = row.searchsorted(wave.rows), row.searchsorted(wave.rows, "right")
        for turn in range((last - first).max()):
            due = np.flatnonzero(first + turn < last)
            at = first[due] + turn
            wave.tracer.weigh(wave.who[due], skill[at], odds[at], time[at])

    return show
