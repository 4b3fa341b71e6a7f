"""The steps of a calibration, in order."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError
from tutor_sim.calibration import fidelity, timing
from tutor_sim.calibration.course import choose_skills, course_log, sampled_pools
from tutor_sim.calibration.families import FAMILIES
from tutor_sim.calibration.populations import difficulties, fit_population, try_out
from tutor_sim.calibration.result import Calibration
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.splits import k_folds, people
from tutor_sim.models.all_or_none.presets import AbilityBkt, MemoryBkt
from tutor_sim.scenario.refits import FEWEST_RESAMPLES, MOST_RESAMPLES
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.model_file import Model

FEWEST_STUDENTS = 5


def calibrate_log(
    whole: ResponseLog,
    skills: int | Sequence[str],
    resamples: int,
    seed: int,
    workers: Workers,
    progress: Callable[[float], None] | None = None,
) -> Calibration:
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        allowed = f"from {FEWEST_RESAMPLES} to {MOST_RESAMPLES}"
        raise InputError(f"--resamples must be {allowed}, not {resamples:,}")
    if not 0 <= seed < 2**62:
        raise InputError(f"--seed must be from 0 to 2^62, not {seed}")
    whole, names = timing.with_seconds(whole), choose_skills(whole, skills)
    log = course_log(whole, names)
    if (count := people(log).max() + 1) < FEWEST_STUDENTS:
        raise InputError(
            f"calibration needs {FEWEST_STUDENTS} students or more, to hold some out and to "
            f"resample them. The course's skills have {count}"
        )
    timed = log.time is not None
    models = {
        tracer.kind: Model.fit(tracer, log)
        for tracer in (Bkt(), AbilityBkt(), *[MemoryBkt()] * timed)
    }
    difficulty = difficulties(models["ability-bkt"].tracer, log)
    course = sampled_pools(log, difficulty)
    tasks: list[Callable[[], Any]] = [
        *(partial(try_out, log, fold, seed + at) for at, fold in enumerate(k_folds(log, 5, seed))),
        *(partial(fit_population, kind, log, difficulty, resamples, seed) for kind in FAMILIES),
    ]
    done = []
    for result in workers.map(tasks):
        done.append(result)
        if progress:
            progress(1 / len(tasks))
    folds, fits = done[: -len(FAMILIES)], dict(zip(FAMILIES, done[-len(FAMILIES) :], strict=True))
    real = [held_out for held_out, _ in folds]
    simulated = {kind: [by_kind[kind] for _, by_kind in folds] for kind in FAMILIES}
    measures = fidelity.compare(real, simulated, len(course.skills))
    ranked = measures["population"].unique(maintain_order=True).to_list()
    return Calibration(
        course=course,
        models={
            kind: each.model_copy(update={"curriculum": course}) for kind, each in models.items()
        },
        populations={kind: fits[kind][0] for kind in ranked},
        refits={kind: fits[kind][1] for kind in ranked},
        # The calendar needs the days as they were, which the models' clock rounds.
        schedule=timing.schedule(course_log(replace(whole, sent=None), names)),
        fidelity=measures,
        curves=fidelity.curves(real, {kind: simulated[kind] for kind in ranked}),
        notes=_notes(whole, log, isinstance(skills, int)),
    )


def _notes(whole: ResponseLog, log: ResponseLog, by_count: bool) -> list[str]:
    kept, skills = len(log.curriculum.skills), len(whole.curriculum.skills)
    course = f"all {skills:,} of the log's skills" if skills > 1 else "the log's one skill"
    if kept < skills:
        chosen = "with the most students (--skills changes that)" if by_count else "named"
        course = f"the {kept:,} of {skills:,} skills {chosen}"
    notes = [f"The course is {course}: {len(log):,} responses by {len(log.roster):,} students."]
    if whole.curriculum.skill_table.shape[1] > 1:
        notes.append("An item with several skills counts as practice of each, separately.")
    if log.time is None:
        notes.append("The log has no dates, so nobody forgets, and the course is one sitting.")
    return notes
