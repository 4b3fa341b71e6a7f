"""The steps of a calibration, in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError, argument
from tutor_sim.calibration import timing
from tutor_sim.calibration.check import Check, try_out
from tutor_sim.calibration.course import choose_skills, course_log
from tutor_sim.calibration.populations import Course, fit_population
from tutor_sim.calibration.result import Calibration
from tutor_sim.calibration.rivals import FEWEST_STUDENTS, check_resampling
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.splits import k_folds, people
from tutor_sim.models.all_or_none.presets import MemoryBkt
from tutor_sim.models.student_model import StudentModel
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.tracer import Tracer

_SECONDS_PER_RESPONSE = 5e-4
"""Roughly, for the whole of a calibration."""


def calibrate_log(
    whole: ResponseLog,
    models: Mapping[str, StudentModel],
    skills: int | Sequence[str],
    resamples: int,
    seed: int,
    workers: Workers,
    progress: Callable[[float], None] | None = None,
) -> Calibration:
    check_resampling(resamples, seed)
    whole, names = timing.with_seconds(whole), choose_skills(whole, skills)
    log = course_log(whole, names)
    if (count := people(log).max() + 1) < FEWEST_STUDENTS:
        raise InputError(
            f"calibration needs {FEWEST_STUDENTS} students or more, to hold some out and to "
            f"resample them. The course's skills have {count}"
        )
    course, (half, other) = Course.of(log), map(log.select, k_folds(log, 2, seed))
    tasks: list[Callable[[], Any]] = [
        *(partial(fit_population, model, course, resamples, seed) for model in models.values()),
        partial(try_out, models, half, other, seed),
        partial(try_out, models, other, half, seed + 1),
    ]
    done = []
    for result in workers.expecting(len(log) * _SECONDS_PER_RESPONSE).map(tasks):
        done.append(result)
        if progress:
            progress(1 / len(tasks))
    fits, check = dict(zip(models, done, strict=False)), Check.of(done[len(models) :])
    ranked = list(check.log_loss)

    tracers: dict[str, Tracer] = {"bkt": Bkt().fit(log), "ability-bkt": course.fit.model}
    tracers |= {fit.model.kind: fit.model for fit in fits.values() if fit.model.is_built_in()}
    if log.time is not None and "memory-bkt" not in tracers:
        tracers["memory-bkt"] = MemoryBkt().fit(log)
    return Calibration(
        course=course.curriculum,
        models={
            kind: Model.of(tracer, log).model_copy(update={"curriculum": course.curriculum})
            for kind, tracer in tracers.items()
        },
        populations={name: fits[name].settings for name in ranked},
        refits={name: fits[name].refits for name in ranked},
        summaries={name: models[name].summary() for name in ranked},
        # The calendar needs the days as they were, which the models' clock rounds.
        schedule=timing.schedule(course_log(replace(whole, sent=None), names)),
        fidelity=check.fidelity,
        curves=check.curves,
        log_loss=check.log_loss,
        notes=_notes(whole, log, isinstance(skills, int)),
    )


def _notes(whole: ResponseLog, log: ResponseLog, by_count: bool) -> list[str]:
    kept, skills = len(log.curriculum.skills), len(whole.curriculum.skills)
    course = f"all {skills:,} of the log's skills" if skills > 1 else "the log's one skill"
    if kept < skills:
        chosen = (
            f"with the most students ({argument('skills')} changes that)" if by_count else "named"
        )
        course = f"the {kept:,} of {skills:,} skills {chosen}"
    notes = [f"The course is {course}: {len(log):,} responses by {len(log.roster):,} students."]
    if whole.curriculum.skill_table.shape[1] > 1:
        notes.append("An item with several skills counts as practice of each, separately.")
    if log.time is None:
        notes.append("The log has no dates, so nobody forgets, and the course is one sitting.")
    return notes
