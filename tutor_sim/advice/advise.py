"""The steps of advice, in order: calibrate, search, confirm, and size the real test."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tutor_sim._utils.workers import Workers
from tutor_sim.advice import search
from tutor_sim.advice.candidates import Settings, families, in_words
from tutor_sim.advice.rehearsal import rehearse
from tutor_sim.advice.result import ADVISED, CURRENT, SIMPLE, Advice
from tutor_sim.advice.search import Bench, Goal
from tutor_sim.analysis.power import Design, size_tests
from tutor_sim.calibration.calibrate import SECONDS_PER_RESPONSE, calibrate_log
from tutor_sim.calibration.folder import write_study
from tutor_sim.calibration.result import Calibration
from tutor_sim.calibration.rivals import student_models
from tutor_sim.calibration.scenario_text import scenario_text, tutor_with
from tutor_sim.data.log import ResponseLog
from tutor_sim.experiments.runner import run_scenario
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.library import read_scenario
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.tracers.specs import ModelSpecs
from tutor_sim.tutors.mastery import MasteryRule

_REFITS = search.REFITS + 20
_STUDENTS_SIZED, _TEST_ITEMS = 500, 20
"""So many are enough for the spread of a real test's scores."""
_SEARCH_SECONDS = 20.0
"""Roughly. Unlike a calibration, it hardly depends on the size of the log."""
_EVEN_TEACHING = 2.0
"""Where a right and a wrong answer teach within this factor of each other, neither is exploited."""


def advise_log(
    log: ResponseLog,
    name: str,
    models: ModelSpecs,
    current: MasteryRule | None,
    goal: Goal,
    criteria: Criteria,
    seed: int,
    workers: Workers,
    progress: Callable[[float], None],
) -> Advice:
    with workers.for_long_tasks(len(log) * SECONDS_PER_RESPONSE + _SEARCH_SECONDS) as workers:
        workers.meanwhile(rehearse)
        calibration = calibrate_log(
            log,
            student_models(models),
            None,
            current,
            _REFITS,
            seed,
            workers,
            lambda share: progress(0.45 * share),
        )
        calibration = _with_even_teaching(calibration, float(log.correct.mean()))
        tutors = {CURRENT: tutor_with(calibration.current, calibration.limit)}
        if calibration.support.doubts:
            tutors |= dict.fromkeys((SIMPLE, ADVISED), tutors[CURRENT])
        else:
            searched = _with_refits(calibration, slice(search.REFITS))
            scenario, _ = _study(name, searched, tutors, criteria, seed)
            tutors |= _search(
                searched,
                scenario,
                tutors[CURRENT],
                goal,
                workers,
                lambda share: progress(0.35 * share),
            )

        calibration = _with_refits(calibration, slice(search.REFITS, None))
        scenario, text = _study(name, calibration, tutors, criteria, seed)
        result = run_scenario(
            scenario, None, 0, workers, progress=lambda share: progress(0.2 * share)
        )
        # A real test has a paper of some items, whose own noise decides its size.
        paper = scenario.post_test.model_copy(update={"items": _TEST_ITEMS})
        deciding = {key: each for key, each in scenario.populations.items() if scenario.refits(key)}
        marked = scenario.model_copy(
            update={
                "post_test": paper,
                "populations": deciding,
                "calibration": None,
                "students": _STUDENTS_SIZED,
            }
        )
        design = Design(items=_TEST_ITEMS, class_size=scenario.classes.size)
        power = size_tests(run_scenario(marked, None, 0, workers), design, expected=result)
    return Advice(goal, tutors, result, power, calibration, scenario, text)


def _search(
    calibration: Calibration,
    scenario: Scenario,
    current: Settings,
    goal: Goal,
    workers: Workers,
    progress: Callable[[float], None],
) -> dict[str, Settings]:
    """The best simple tutor, and the best of all. Failing a better, each is the current one."""
    tracers = {f"{kind}.json": model.tracer for kind, model in calibration.models.items()}
    bench = Bench.of(scenario, tracers, goal, calibration.longest)
    tried = list(families(calibration))
    as_now = bench.merit(search.Standing(effort=1, score=0, safe_score=0))
    best = dict.fromkeys((SIMPLE, ADVISED), (as_now, current))
    for family, found in zip(
        tried, workers.map([partial(bench.best_of, each) for each in tried]), strict=True
    ):
        progress(1 / len(tried))
        for role in (SIMPLE, ADVISED) if family.is_simple else (ADVISED,):
            if found and bench.merit(found[1]) > best[role][0]:
                best[role] = bench.merit(found[1]), found[0]
    return {role: settings for role, (_, settings) in best.items()}


def _with_even_teaching(calibration: Calibration, right_share: float) -> Calibration:
    """In a log, right answers often seem to teach far more than wrong ones. In a randomised
    experiment they teach alike. So advice must also hold for twins of whom that is true."""
    populations, refits, models = (
        dict(calibration.populations),
        dict(calibration.refits),
        dict(calibration.student_models),
    )
    for name, settings in calibration.populations.items():
        wrong = settings.get("fitted", {}).get("pooled", {}).get("wrong", 1)
        if refits[name] and not 1 / _EVEN_TEACHING < wrong < _EVEN_TEACHING:
            twin, even = f"{name}-even", {"even_teaching": round(right_share, 3)}
            populations[twin], models[twin] = settings | even, models[name]
            refits[twin] = [each | even for each in refits[name]]
    return replace(calibration, populations=populations, refits=refits, student_models=models)


def _with_refits(calibration: Calibration, some: slice) -> Calibration:
    return replace(
        calibration, refits={name: each[some] for name, each in calibration.refits.items()}
    )


def _study(
    name: str, calibration: Calibration, tutors: dict[str, Settings], criteria: Criteria, seed: int
) -> tuple[Scenario, str]:
    """The scenario is read back from its files, so that it is just what a user would run."""
    described = {role: (f"{in_words(each).capitalize()}.", each) for role, each in tutors.items()}
    text = scenario_text(name, calibration, described, criteria, seed + 1)
    with TemporaryDirectory() as folder:
        return read_scenario(write_study(Path(folder), text, calibration.files()), {}), text
