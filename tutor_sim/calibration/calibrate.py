"""The steps of a calibration, in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError, argument
from tutor_sim.base.settings import Reading
from tutor_sim.calibration import timing
from tutor_sim.calibration.check import Check, try_out
from tutor_sim.calibration.course import chances_of_meeting, choose_skills, course_log
from tutor_sim.calibration.current import infer_rule
from tutor_sim.calibration.populations import (
    Course,
    Table,
    fit_optima,
    population_settings,
    refit_settings,
)
from tutor_sim.calibration.result import Calibration
from tutor_sim.calibration.rivals import FEWEST_STUDENTS, check_resampling
from tutor_sim.calibration.support import doubts, reach_in_attempts, reach_in_days
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.engine.world import World
from tutor_sim.evaluation.splits import k_folds, people
from tutor_sim.models.all_or_none.presets import MemoryBkt
from tutor_sim.models.fitter import Fit
from tutor_sim.models.mixture import Mixture
from tutor_sim.models.student_model import StudentModel
from tutor_sim.scenario.grounds import Support
from tutor_sim.students.population import Population
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import Fixed, MasteryRule
from tutor_sim.tutors.tutor import BatchTutor

_REFITS_AT_ONCE = 15
"""Each batch must first work out its Hessians."""
SECONDS_PER_RESPONSE = 4e-4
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
        stages = _Stages(workers, progress)
        check, fits, refits = stages.fit(models, course, resamples, seed)
    populations = {name: population_settings(fit, course) for name, fit in fits.items()}

    tracers: dict[str, Tracer] = {"bkt": Bkt().fit(log), "ability-bkt": course.fit.model}
    rivals: list[Tracer] = [fit.model for fit in fits.values() if fit.model.is_built_in()]
    tracers |= {model.kind: model for model in rivals}
    if len(rivals) > 1:
        tracers["mixture"] = Mixture(of=rivals)
    if log.time is not None and "memory-bkt" not in tracers:
        tracers["memory-bkt"] = MemoryBkt().fit(log)

    assigned, attempts, closest = (
        chances_of_meeting(found),
        reach_in_attempts(found),
        next(iter(fits)),
    )
    notes = _notes(whole, log, isinstance(skills, int))
    if current is None:
        current, why = infer_rule(found, tracers["bkt"], attempts)
        notes.insert(1, f"The baseline is {why} ({argument('current')} changes that).")
    truths = [Population.read_any(each, closest, Reading(folder=None)) for each in refits[closest]]
    world = World(course.curriculum, truths[0], BatchTutor(mastery=Fixed()), assigned=assigned)
    return Calibration(
        course=course.curriculum,
        assigned=assigned,
        current=current,
        longest=int(found.lengths.max()),
        models={
            kind: Model.of(tracer, log).model_copy(update={"curriculum": course.curriculum})
            for kind, tracer in tracers.items()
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


class _Stages(NamedTuple):
    workers: Workers
    progress: Callable[[float], None] | None

    def fit(
        self, models: Mapping[str, StudentModel], course: Course, resamples: int, seed: int
    ) -> tuple[Check, dict[str, Fit], dict[str, list[Table]]]:
        """The check comes first, since only the populations that it allows need refits."""
        log = course.fit.objective.log
        half, other = map(log.select, k_folds(log, 2, seed))
        folds = [
            partial(try_out, models, half, other, seed),
            partial(try_out, models, other, half, seed + 1),
        ]
        check = Check.of(self._run(folds, 0.25))
        names = list(check.log_loss)
        tasks = [
            partial(fit_optima, models[name], course, name not in check.rejected, seed)
            for name in names
        ]
        starts = dict(zip(names, self._run(tasks, 0.35), strict=True))
        batches = [
            (name, range(resamples)[first : first + _REFITS_AT_ONCE])
            for name in names
            if name not in check.rejected
            for first in range(0, resamples, _REFITS_AT_ONCE)
        ]
        done = self._run(
            [
                partial(refit_settings, starts[name], course, seed, numbers)
                for name, numbers in batches
            ],
            0.4,
        )
        refits: dict[str, list[Table]] = {name: [] for name in names}
        for (name, _), settings in zip(batches, done, strict=True):
            refits[name] += settings
        return check, {name: found[0] for name, found in starts.items()}, refits

    def _run(self, tasks: Sequence[Callable[[], Any]], share: float) -> list[Any]:
        """`share` is roughly the tasks' part of the whole work."""
        done = []
        for result in self.workers.map(tasks):
            done.append(result)
            if self.progress:
                self.progress(share / len(tasks))
        return done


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
