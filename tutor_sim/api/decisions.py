"""From a log to a decision: calibrating, sizing a real test, and replaying a rule."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import ValidationError

from tutor_sim._utils.workers import Workers
from tutor_sim.analysis.power import Design, Power, size_tests
from tutor_sim.api.experiments import ScenarioSource, load_scenario, run
from tutor_sim.base.errors import InputError, argument
from tutor_sim.calibration import rule_replay
from tutor_sim.calibration.backtest.designs import Experiment, Rules
from tutor_sim.calibration.backtest.result import Backtest, backtest_design, other_students
from tutor_sim.calibration.calibrate import calibrate_log
from tutor_sim.calibration.folder import check_folder
from tutor_sim.calibration.result import Calibration
from tutor_sim.calibration.rivals import student_models
from tutor_sim.calibration.rule_replay import RuleReplay
from tutor_sim.logs.reader import LogSource, read_log
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.specs import ModelSpec, ModelSpecs, resolve
from tutor_sim.tutors.specs import RuleSpec, read_rule
from tutor_sim.tutors.tutor import BatchTutor

__all__ = [
    "Backtest",
    "Calibration",
    "Power",
    "RuleReplay",
    "RuleSpec",
    "backtest",
    "calibrate",
    "power",
    "replay_rule",
]

_TEST_ITEMS = 20


def calibrate(
    log: LogSource,
    folder: str | Path | None = None,
    *,
    models: ModelSpecs = (),
    skills: int | Sequence[str] | None = None,
    current: RuleSpec | None = None,
    resamples: int = 30,
    seed: int = 0,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Calibration:
    """Fit populations to a log, and check them against its held-out students.

    Parameters
    ----------
    log
        The responses, in any form that `read_log` takes.
    folder
        If given, it gets a `scenario.toml` that is ready to run, with the files that it names.
    models
        The student models to fit: one, a list, or a dict by name. Each becomes a population.
    skills
        The skills of the course, or how many to take of those with the most students. By
        default, all.
    current
        The mastery rule in use today, which is the baseline. By default, the one that best matches
        where the log's practice stops.
    resamples
        The number of bootstrap refits, which measure the error of the fit.
    seed
        For the folds and the resamples.
    workers, scheduler
        As for `run`.
    progress
        Called with each further share of the work that is done.

    Examples
    --------
    >>> ts.calibrate(log, "study", models="growth", resamples=10).best
    'growth'
    """
    if folder is not None:
        check_folder(folder)
    rule = None if current is None else read_rule(current)[1]
    course = [skills] if isinstance(skills, str) else skills
    calibration = calibrate_log(
        read_log(log),
        student_models(models),
        course,
        rule,
        resamples,
        seed,
        Workers(workers, scheduler),
        progress,
    )
    if folder is not None:
        calibration.save(folder)
    return calibration


def backtest(
    log: LogSource,
    *,
    fit_on: LogSource | None = None,
    rules: Sequence[RuleSpec] = (),
    models: ModelSpecs = (),
    resamples: int = 20,
    seed: int = 0,
    workers: int | None = 1,
    scheduler: str | None = None,
) -> Backtest:
    """Set what a change did to real students beside what simulated ones predict.

    Parameters
    ----------
    log
        The real students. Without `rules`, it must have conditions, the first being the baseline.
    fit_on
        The log to which the populations are fitted. By default `log` itself. If the two share
        students, each half of `log` is predicted from a fit that leaves it out.
    rules
        Mastery rules, the first being the baseline. Each is played on the real sequences of 16
        answers or more, and the next real answer is scored.
    models
        The student models to fit, as for `calibrate`.
    resamples
        The number of bootstrap refits, which measure the error of the fit.
    seed
        For the halves and the resamples.
    workers, scheduler
        As for `run`.

    Examples
    --------
    >>> one_skill = log.to_frame().drop("skill")
    >>> rules = ["streak length=2", "streak length=4"]
    >>> result = ts.backtest(one_skill, rules=rules, models="growth", resamples=10)
    >>> result.contrasts["metric"].to_list()
    ['attempts', 'test_score']
    """
    responses = read_log(log)
    other = None if fit_on is None else other_students(read_log(fit_on), responses)
    named = dict(map(read_rule, [rules] if isinstance(rules, str) else rules))
    design = Rules.of(responses, named) if named else Experiment.of(responses)
    return backtest_design(
        design, other, student_models(models), resamples, seed, Workers(workers, scheduler)
    )


def power(
    scenario: ScenarioSource,
    *,
    power: float = 0.8,
    alpha: float = 0.05,
    items: int | None = None,
    class_size: int | None = None,
    icc: float = 0.15,
    students: int = 10_000,
    workers: int | None = 1,
    scheduler: str | None = None,
) -> Power:
    """Work out how many students a real A/B test of each tutor against the baseline would need.

    Parameters
    ----------
    scenario
        It needs at least two tutors.
    power
        The chance of finding the simulated difference.
    alpha
        The two-sided significance level.
    items
        The length of the post-test. By default the scenario's, or 20.
    class_size
        The students in a class, if whole classes are assigned. By default the scenario's.
    icc
        The intraclass correlation: the share of the variance that lies between classes.
    students
        How many to simulate in each arm.
    workers
        How many processes to use. None means every core, if the job proves to be long.
    scheduler
        The address of a Dask scheduler, to use in place of local processes.

    Examples
    --------
    >>> sizes = ts.power("quickstart", items=10, students=100).sizes
    >>> sizes["metric"].unique().sort().to_list()
    ['minutes', 'test_score']
    """
    loaded = load_scenario(scenario)
    items = (loaded.post_test.items or _TEST_ITEMS) if items is None else items
    class_size = loaded.classes.size if class_size is None else class_size
    try:
        plan = Design(power=power, alpha=alpha, items=items, class_size=class_size, icc=icc)
    except ValidationError as error:
        faults = [f"{argument(str(each['loc'][0]))} {each['msg']}" for each in error.errors()]
        raise InputError("\n".join(faults)) from None
    if len(loaded.tutors) < 2:
        raise InputError(f"{loaded.name} has one tutor, and an A/B test needs two")
    if students < 100:
        raise InputError(f"{argument('students')} must be at least 100, not {students}")
    changes = {"post_test.items": plan.items, "classes.size": plan.class_size}
    marked = loaded.changed(changes | {"students": students})
    return size_tests(run(marked, workers=workers, scheduler=scheduler), plan)


def replay_rule(
    log: LogSource,
    rule: RuleSpec = "threshold",
    model: ModelSpec = "bkt",
) -> RuleReplay:
    """Find when a mastery rule would have stopped each of a log's students, on each skill.

    Parameters
    ----------
    log
        The real responses.
    rule
        A kind with any settings, such as "streak length=4"; a dict of those; or a rule.
    model
        The tracer, for a rule that needs one. It is fitted to `log` unless it is fitted already.

    Examples
    --------
    >>> ts.replay_rule(log, "fixed attempts=5").summary["answered"]
    1.0
    """
    name, mastery = read_rule(rule)
    responses, tracer = read_log(log), None
    if mastery.needs_tracer:
        found = resolve(model)
        if isinstance(found, Model):
            responses, tracer = responses.spelt_as(found.curriculum), found.tracer
        else:
            tracer = found.fit(responses) if found.needs_fit else found
    return rule_replay.replay_rule(responses, BatchTutor(tracer=tracer, mastery=mastery), name)
