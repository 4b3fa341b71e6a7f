"""The steps of a calibration, in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError, argument
from tutor_sim.calibration import fidelity, timing
from tutor_sim.calibration.course import choose_skills, course_log
from tutor_sim.calibration.populations import Course, fit_population, try_out
from tutor_sim.calibration.result import Calibration
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.splits import k_folds, people
from tutor_sim.models.all_or_none.presets import AbilityBkt, MemoryBkt
from tutor_sim.models.growth import Growth
from tutor_sim.models.recall import Recall
from tutor_sim.models.student_model import StudentModel
from tutor_sim.scenario.refits import FEWEST_RESAMPLES, MOST_RESAMPLES
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.specs import ModelSpecs, resolve_all
from tutor_sim.tracers.tracer import Tracer

FEWEST_STUDENTS = 5
_FOLDS = 5


def student_models(specs: ModelSpecs) -> dict[str, StudentModel]:
    """By the names that their populations will have. With none, the usual rivals."""
    named = resolve_all(
        specs or {"ability-bkt": AbilityBkt(), "irt": Growth(), "memory": Recall()}, {}
    )
    models = {}
    for name, found in named.items():
        if not isinstance(found, StudentModel):
            kinds = ", ".join(StudentModel.kinds())
            raise InputError(
                f"{name} is not a student model that is still to be fitted. "
                f"Calibration takes {kinds}, or a subclass of StudentModel"
            )
        # A population should have all that the log shows, unless it was asked not to.
        whole: dict[str, Any] = {} if "leave_out" in found.model_fields_set else {"leave_out": []}
        short = name.rpartition(":")[2].rpartition("<locals>.")[2]
        models[name if short in models else short] = found.model_copy(update=whole)
    return models


def calibrate_log(
    whole: ResponseLog,
    models: Mapping[str, StudentModel],
    skills: int | Sequence[str],
    resamples: int,
    seed: int,
    workers: Workers,
    progress: Callable[[float], None] | None = None,
) -> Calibration:
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        allowed = f"from {FEWEST_RESAMPLES} to {MOST_RESAMPLES}"
        raise InputError(f"{argument('resamples')} must be {allowed}, not {resamples:,}")
    if not 0 <= seed < 2**62:
        raise InputError(f"{argument('seed')} must be from 0 to 2^62, not {seed}")
    whole, names = timing.with_seconds(whole), choose_skills(whole, skills)
    log = course_log(whole, names)
    if (count := people(log).max() + 1) < FEWEST_STUDENTS:
        raise InputError(
            f"calibration needs {FEWEST_STUDENTS} students or more, to hold some out and to "
            f"resample them. The course's skills have {count}"
        )
    course, splits = Course.of(log), k_folds(log, _FOLDS, seed)
    tasks: list[Callable[[], Any]] = [
        *(partial(fit_population, model, course, resamples, seed) for model in models.values()),
        *(partial(try_out, models, log, fold, seed + at) for at, fold in enumerate(splits)),
    ]
    done = []
    for result in workers.map(tasks):
        done.append(result)
        if progress:
            progress(1 / len(tasks))
    fits, folds = dict(zip(models, done, strict=False)), done[len(models) :]
    real = [held_out for held_out, _ in folds]
    simulated = {name: [by_name[name] for _, by_name in folds] for name in models}
    measures = fidelity.compare(real, simulated, len(names))
    ranked = measures["population"].unique(maintain_order=True).to_list()

    tracers: dict[str, Tracer] = {"bkt": Bkt().fit(log), "ability-bkt": course.fit.model}
    tracers |= {
        fit.model.kind: fit.model for fit in fits.values() if fit.model.kind == "memory-bkt"
    }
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
        fidelity=measures,
        curves=fidelity.curves(real, {name: simulated[name] for name in ranked}),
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
