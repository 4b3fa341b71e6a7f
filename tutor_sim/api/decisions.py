"""From a log to a decision: calibrating, sizing a real test, and replaying a rule."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tutor_sim._utils.workers import Workers
from tutor_sim.analysis.power import Design, Power, size_tests
from tutor_sim.api.experiments import ScenarioSource, load_scenario, run
from tutor_sim.base.errors import InputError
from tutor_sim.base.settings import Reading
from tutor_sim.calibration import rule_replay
from tutor_sim.calibration.calibrate import calibrate_log
from tutor_sim.calibration.folder import check_folder
from tutor_sim.calibration.result import Calibration
from tutor_sim.calibration.rule_replay import RuleReplay
from tutor_sim.logs.reader import read_log
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.specs import ModelSpec, parse_spec, resolve
from tutor_sim.tutors.mastery import MasteryRule
from tutor_sim.tutors.tutor import BatchTutor

__all__ = ["Calibration", "Power", "RuleReplay", "calibrate", "power", "replay_rule"]

_TEST_ITEMS = 20


def calibrate(
    log: Any,
    folder: str | Path | None = None,
    *,
    skills: int | Sequence[str] = 20,
    resamples: int = 30,
    seed: int = 0,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Calibration:
    """Fit populations to a log and check them. `folder` gets a runnable `scenario.toml`.

    `skills` names the course, or says how many to take of those with the most students.
    """
    if folder is not None:
        check_folder(folder)
    course = [skills] if isinstance(skills, str) else skills
    calibration = calibrate_log(
        read_log(log), course, resamples, seed, Workers(workers, scheduler), progress
    )
    if folder is not None:
        calibration.save(folder)
    return calibration


def power(
    scenario: ScenarioSource,
    *,
    students: int = 10_000,
    workers: int | None = 1,
    scheduler: str | None = None,
    **design: float | None,
) -> Power:
    """The size of a real A/B test of each tutor against the baseline, from simulated `students`.

    `design` may give `power` (0.8), `alpha` (0.05), the post-test's `items` (the scenario's, or
    20), and for whole classes, `class_size` (the scenario's) and `icc` (0.15).
    """
    loaded = load_scenario(scenario)
    usual = {"items": loaded.post_test.items or _TEST_ITEMS, "class_size": loaded.classes.size}
    given = {key: value for key, value in design.items() if value is not None}
    plan = Design.read(usual | given, "the test's design")
    if len(loaded.tutors) < 2:
        raise InputError(f"{loaded.name} has one tutor, and an A/B test needs two")
    if students < 100:
        raise InputError(f"--students must be at least 100, not {students}")
    changes = {"post_test.items": plan.items, "classes.size": plan.class_size}
    marked = loaded.changed(changes | {"students": students})
    return size_tests(run(marked, workers=workers, scheduler=scheduler), plan)


def replay_rule(
    log: Any, rule: str | Mapping[str, Any] | MasteryRule = "threshold", model: ModelSpec = "bkt"
) -> RuleReplay:
    """When a mastery rule would have stopped each of a log's students, on each of their skills.

    `rule` is such as "streak length=4". If it needs a tracer, `model` is fitted to the log,
    unless it is fitted already.
    """
    table = parse_spec(rule) if isinstance(rule, str) else rule
    mastery = MasteryRule.read_any(table, "the rule", Reading(Path()))
    responses, tracer = read_log(log), None
    if mastery.needs_tracer:
        found = resolve(model)
        if isinstance(found, Model):
            responses, tracer = responses.spelt_as(found.curriculum), found.tracer
        else:
            tracer = found.fit(responses) if found.needs_fit else found
    name = rule if isinstance(rule, str) else mastery.kind
    return rule_replay.replay_rule(responses, BatchTutor(tracer=tracer, mastery=mastery), name)
