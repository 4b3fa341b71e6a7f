"""The costly stages of a calibration, each spread over the workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tutor_sim._utils.workers import Workers
from tutor_sim.calibration.check import Check, try_out
from tutor_sim.calibration.populations import (
    Course,
    Table,
    refit_settings,
)
from tutor_sim.calibration.rivals import (
    RESTARTS,
    best_first,
    restart,
)
from tutor_sim.evaluation.splits import k_folds
from tutor_sim.models.all_or_none.presets import MemoryBkt
from tutor_sim.models.fitter import Fit
from tutor_sim.models.mixture import Mixture
from tutor_sim.models.student_model import StudentModel
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.tracer import Tracer

_REFITS_AT_ONCE = 15
"""Each batch must first work out its Hessians."""


class Stages(NamedTuple):
    """Each puts its longest tasks first, so that workers finish together."""

    workers: Workers
    progress: Callable[[float], None] | None
    course: Course
    seed: int

    def check(self, models: Mapping[str, StudentModel]) -> tuple[Check, dict[str, Fit]]:
        """With each model's fit to the whole log."""
        log = self.course.fit.objective.log
        half, other = map(log.select, k_folds(log, 2, self.seed))
        first, *others = (partial(self.course.fit_of, model) for model in models.values())
        folds = [
            partial(try_out, models, half, other, self.seed),
            partial(try_out, models, other, half, self.seed + 1),
        ]
        fit, *done = self._run([first, *folds, *others], 0.45)
        return Check.of(done[:2]), dict(zip(models, [fit, *done[2:]], strict=True))

    def restart(self, fits: Mapping[str, Fit], rejected: list[str]) -> dict[str, list[Fit]]:
        """Each model's optima, the best first. One that decides nothing is not worth restarting."""
        pairs = [(name, number) for name in fits if name not in rejected for number in RESTARTS]
        done = self._run([partial(restart, fits[name], self.seed, at) for name, at in pairs], 0.15)
        found = {name: [fit] for name, fit in fits.items()}
        for (name, _), fit in zip(pairs, done, strict=True):
            found[name].append(fit)
        return {name: own if name in rejected else best_first(own) for name, own in found.items()}

    def refit(
        self, starts: Mapping[str, list[Fit]], rejected: list[str], resamples: int
    ) -> dict[str, list[Table]]:
        batches = [
            (name, range(resamples)[first : first + _REFITS_AT_ONCE])
            for name in starts
            if name not in rejected
            for first in range(0, resamples, _REFITS_AT_ONCE)
        ]
        tasks = [
            partial(refit_settings, starts[name], self.course, self.seed, numbers)
            for name, numbers in batches
        ]
        refits: dict[str, list[Table]] = {name: [] for name in starts}
        for (name, _), settings in zip(batches, self._run(tasks, 0.35), strict=True):
            refits[name] += settings
        return refits

    def tracers(self, rivals: list[Tracer]) -> dict[str, Model]:
        """By kind, those that a study's tutors may use."""
        log = self.course.fit.objective.log
        mixed = [Mixture(of=rivals)] if len(rivals) > 1 else []
        tasks = {"bkt": partial(Model.fit, Bkt(), log)} | {
            each.kind: partial(Model.of, each, log)
            for each in (*mixed, self.course.fit.model, *rivals)
        }
        if log.time is not None and "memory-bkt" not in tasks:
            tasks["memory-bkt"] = partial(Model.fit, MemoryBkt(), log)
        return dict(zip(tasks, self._run([*tasks.values()], 0.05), strict=True))

    def _run(self, tasks: Sequence[Callable[[], Any]], share: float) -> list[Any]:
        """`share` is roughly the tasks' part of the whole work."""
        done = []
        for result in self.workers.map(tasks):
            done.append(self._with_own_log(result) if isinstance(result, Fit) else result)
            if self.progress:
                self.progress(share / len(tasks))
        return done

    def _with_own_log(self, fit: Fit) -> Fit:
        """A worker's fit has a copy, which would be kept, and sent again with each task."""
        return Fit(replace(fit.objective, log=self.course.fit.objective.log), fit.point)
