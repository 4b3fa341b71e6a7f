"""The steps of a calibration, in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError, argument
from tutor_sim.base.settings import Reading
from tutor_sim.calibration import timing
from tutor_sim.calibration.course import chances_of_meeting, choose_skills, course_log
from tutor_sim.calibration.current import infer_rule
from tutor_sim.calibration.populations import (
    Course,
    population_settings,
)
from tutor_sim.calibration.result import Calibration
from tutor_sim.calibration.rivals import (
    FEWEST_STUDENTS,
    check_resampling,
)
from tutor_sim.calibration.stages import Stages
from tutor_sim.calibration.support import doubts, reach_in_attempts, reach_in_days
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.engine.world import World
from tutor_sim.evaluation.splits import people
from tutor_sim.models.student_model import StudentModel
from tutor_sim.scenario.grounds import Support
from tutor_sim.students.population import Population
from tutor_sim.tutors.mastery import Fixed, MasteryRule
from tutor_sim.tutors.tutor import BatchTutor

SECONDS_PER_RESPONSE = 2.5e-4
"""Roughly, for the whole of a calibration."""


def calibrate_log(
    whole: ResponseLog,
    models: Mapping[str, StudentModel],
    skills: int | Sequence[str] | None,
    current: MasteryRule | None,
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
    course, found = Course.of(log), Sequences.of(log)
    with workers.for_long_tasks(len(log) * SECONDS_PER_RESPONSE) as workers:
        stages = Stages(workers, progress, course, seed)
        check, first_fits = stages.check(models)
        starts = stages.restart(first_fits, check.rejected)
        fits = {name: starts[name][0] for name in check.log_loss}
        refits = stages.refit({name: starts[name] for name in fits}, check.rejected, resamples)
        tracers = stages.tracers([fit.model for fit in fits.values() if fit.model.is_built_in()])
    populations = {name: population_settings(fit, course) for name, fit in fits.items()}

    assigned, attempts, closest = (
        chances_of_meeting(found),
        reach_in_attempts(found),
        next(iter(fits)),
    )
    notes = _notes(whole, log, isinstance(skills, int))
    if current is None:
        current, why = infer_rule(found, tracers["bkt"].tracer, attempts)
        notes.insert(1, f"The baseline is {why} ({argument('current')} changes that).")
    truths = [Population.read_any(each, closest, Reading(folder=None)) for each in refits[closest]]
    world = World(course.curriculum, truths[0], BatchTutor(mastery=Fixed()), assigned=assigned)
    return Calibration(
        course=course.curriculum,
        assigned=assigned,
        current=current,
        longest=int(found.lengths.max()),
        models={
            kind: model.model_copy(update={"curriculum": course.curriculum})
            for kind, model in tracers.items()
        },
        populations=populations,
        refits=refits,
        student_models={name: fit.model for name, fit in fits.items()},
        support=Support(
            attempts=attempts,
            gap_days=reach_in_days(found),
            doubts=doubts(fits[closest].model, world, truths, found),
            rejected=check.rejected,
        ),
        # The calendar needs the days as they were, which the models' clock rounds.
        schedule=timing.schedule(course_log(replace(whole, sent=None), names), sum(assigned)),
        fidelity=check.fidelity,
        curves=check.curves,
        log_loss=check.log_loss,
        notes=notes,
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
        notes.append("The log has no dates, so the course is one sitting, with the test at once.")
    return notes
