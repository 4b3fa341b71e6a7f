"""From a log to advice, in one step."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

from tutor_sim._utils.files import as_path
from tutor_sim._utils.workers import Workers
from tutor_sim.advice.advise import advise_log
from tutor_sim.advice.result import FILES, REPORT_FILE, Advice
from tutor_sim.advice.search import Goal
from tutor_sim.base.errors import InputError, argument, unknown
from tutor_sim.calibration.folder import check_folder, write_study
from tutor_sim.logs.reader import LogSource, read_log
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.tracers.specs import ModelSpecs
from tutor_sim.tutors.specs import RuleSpec, read_rule
lazy from tutor_sim.reports.advice import advice_document
lazy from tutor_sim.reports.html import page

__all__ = ["Advice", "Goal", "advise"]


def advise(
    log: LogSource,
    folder: str | Path | None = None,
    *,
    current: RuleSpec | None = None,
    goal: Goal = "effort",
    margin: float = 1.0,
    models: ModelSpecs = (),
    seed: int = 0,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Advice:
    """Calibrate students to a log, search for their best tutor, and say whether to switch to it.

    Parameters
    ----------
    log
        The responses, in any form that `read_log` takes.
    folder
        If given, it gets `report.html`, `scenario.toml`, and the tutors `current.json`,
        `simple.json` and `advised.json`, ready to serve.
    current
        The mastery rule in use today. By default, the one that best matches the log.
    goal
        "effort" seeks the least time that keeps the score. "score" seeks the best score in the
        same time.
    margin
        The points that may be lost on the test, overall and by the weakest third.
    models
        The student models to fit, as for `calibrate`.
    seed
        For the folds, the resamples and the simulated students.
    workers, scheduler
        As for `run`.
    progress
        Called with each further share of the work that is done.

    Examples
    --------
    >>> first_answers = log.to_frame().unique(["student", "skill"], maintain_order=True)
    >>> ts.advise(first_answers, models="growth").advice
    'the log cannot say'
    """
    if goal not in get_args(Goal):
        raise InputError(f"{argument('goal')}: {unknown('goal', goal, get_args(Goal))}")
    if not 0 < margin <= 100:
        raise InputError(f"{argument('margin')} must be above 0 and at most 100, not {margin}")
    if folder is not None:
        check_folder(folder, FILES)
    advice = advise_log(
        read_log(log),
        "advice" if folder is None else as_path(folder).resolve().name,
        models,
        None if current is None else read_rule(current)[1],
        goal,
        Criteria(outcome_margin=margin),
        seed,
        Workers(workers, scheduler),
        progress or (lambda share: None),
    )
    if folder is not None:
        files = advice.calibration.files() | advice.tutor_files()
        write_study(
            folder, advice.scenario_text, files | {REPORT_FILE: page(advice_document(advice))}
        )
    return advice
