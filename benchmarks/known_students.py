"""Is the answer true? Logs are made by simulated students, whose real response to a tutor is known.

Name the parts to run, and optionally the number of logs: `known_students.py verdicts 30`.
"""

import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from harness import Report, data
from scipy import stats

import tutor_sim as ts
from tutor_sim._utils.workers import Workers
from tutor_sim.analysis.verdict import judge
from tutor_sim.stats.intervals import Interval

SKILLS, TRUE_STUDENTS = 6, 8000
CLEAR = ("better", "worse", "trade-off", "equivalent")
LOGGING_RULES = [
    {"kind": "streak", "length": 3},
    {"kind": "fixed", "attempts": 8},
    {"kind": "streak", "length": 4},
    {"kind": "moving-average"},
]


def students_of(kind, random):
    """Each log has students of its own."""

    def by_skill(low, high):
        return random.uniform(low, high, SKILLS).round(3).tolist()

    def varied(low, high):
        return [{"beta": [8 * mean, 8 * (1 - mean)]} for mean in by_skill(low, high)]

    chances = {"guess": by_skill(0.1, 0.3), "slip": by_skill(0.05, 0.15)}
    return {"kind": kind} | {
        "bkt": {"prior": by_skill(0.1, 0.6), "learn": by_skill(0.08, 0.3)} | chances,
        "ability-bkt": {"prior": by_skill(0.1, 0.6), "learn": by_skill(0.08, 0.3)} | chances,
        "irt": {
            "ability": [{"normal": [mean, 1]} for mean in by_skill(-1.2, 0.3)],
            "growth": by_skill(0.08, 0.3),
            "guess": 0.1,
        },
        "memory": {"prior": varied(0.1, 0.5), "learn": varied(0.08, 0.3)} | chances,
        # `calibrate` has no model of these: of two abilities, a floor, misconceptions, or lapses.
        "irt-two-valued": {
            "prior": varied(0.1, 0.6),
            "learn": varied(0.1, 0.3),
            "ability_unknown": {"normal": [-2, 0.7]},
            "ability_known": {"normal": [2, 0.7]},
            "misconception": 0.2,
            "forget": 0.01,
        },
    }[kind]


def world_of(kind, seed):
    population = students_of(kind, np.random.default_rng(seed))
    course = {"skills": SKILLS, "items_per_skill": 20}
    return {"seed": seed, "curriculum": course, "populations": {"truth": population}}


def log_of(world, rule, students=300, limit=30):
    tutors = {"logging": {"mastery": rule, "max_attempts": limit}}
    with tempfile.TemporaryDirectory() as folder:
        ts.run(
            world | {"tutors": tutors},
            db := Path(folder, "log.sqlite"),
            students=students,
            record="all",
        )
        return ts.read_log(db).to_frame()["student", "item", "skill", "correct", "time", "seconds"]


def truly(world, tutors, students=TRUE_STUDENTS):
    """On other students than those who made the log."""
    return ts.run(world | {"tutors": tutors}, students=students, seed=world["seed"] + 10**6)


def quietly(trial, *arguments):
    warnings.simplefilter("ignore", ts.InputWarning)
    return trial(*arguments)


def trials(trial, *argument_lists):
    tasks = [partial(quietly, trial, *each) for each in zip(*argument_lists, strict=False)]
    for result in Workers(WORKERS).map(tasks):
        print(" ", result, flush=True)
        yield result


def add_rate(report, what, hits, *, least=None, most=None):
    """A rate misses its target only if its 95% interval leaves the target out."""
    low, high = stats.binomtest(sum(hits), max(len(hits), 1)).proportion_ci()
    what = f"{what}: {sum(hits)} of {len(hits)} [{low:.0%}, {high:.0%}]"
    missed = (least is not None and 100 * high < least) or (most is not None and 100 * low > most)
    report.add(
        what,
        100 * sum(hits) / max(len(hits), 1),
        "%",
        **{"least": least, "most": most} if missed else {},
    )


def gain_trial(kind, seed):
    world = world_of(kind, seed)
    tutors = {str(count): {"mastery": {"kind": "fixed", "attempts": count}} for count in (2, 8)}
    with tempfile.TemporaryDirectory() as folder:
        ts.calibrate(log_of(world, LOGGING_RULES[0]), folder, models="multiscale", resamples=20)
        scenario = ts.load_scenario(Path(folder, "scenario.toml")).changed({"tutors": tutors})
    # The checks of support widen nothing here, and are most of the work.
    found = ts.run(scenario.changed({"calibration.attempts": None})).comparisons
    truth = truly(world, tutors).comparisons.filter(metric="test_score")["difference"].item()
    return (
        kind,
        round(truth, 3),
        *np.round(found.filter(metric="test_score")["low", "high"].row(0), 3).tolist(),
    )


def gains(report, logs=40):
    """Under three in a row, does multiscale's interval hold the gain from 8 attempts over 2?"""
    kinds = ["bkt", "irt", "memory"]
    found = list(trials(gain_trial, kinds * logs, range(1, 10**6)))
    for kind in kinds:
        held = [low <= truth <= high for own, truth, low, high in found if own == kind]
        add_rate(report, f"The interval holds the truth, {kind}", held, least=85)


def verdict_trial(kind, seed):
    world = world_of(kind, seed)
    with tempfile.TemporaryDirectory() as folder:
        ts.calibrate(log_of(world, LOGGING_RULES[seed // 6 % 4]), folder)
        scenario = ts.load_scenario(Path(folder, "scenario.toml"))
    said, truth = ts.run(scenario).conclusions["verdict"], truly(world, scenario.tutors).verdicts
    rows = []
    for verdict, (outcome, effort) in zip(said, truth["outcome", "effort"].rows(), strict=True):
        right, _ = judge(Interval(*[outcome] * 3), Interval(*[effort] * 3), scenario.verdict)
        rows.append((verdict, right, round(outcome, 3), round(effort, 3)))
    return kind, rows


def verdicts(report, logs=60):
    kinds = ["ability-bkt", "irt", "irt-two-valued", "memory", "bkt", "irt-two-valued"]
    found = [
        row
        for _, rows in trials(verdict_trial, (kinds * logs)[:logs], range(1001, 10**6))
        for row in rows
    ]
    add_rate(
        report,
        "Clear verdicts that are wrong",
        [said != right for said, right, *_ in found if said in CLEAR],
        most=5,
    )
    large = [
        said in CLEAR
        for said, _, outcome, effort in found
        if abs(outcome) >= 0.03 or abs(effort) >= 0.06
    ]
    add_rate(report, "Large differences with a clear verdict", large, least=70)
    by_score = [said in CLEAR for said, _, outcome, _ in found if abs(outcome) >= 0.03]
    add_rate(report, "  of those in the score", by_score, least=70)


def advice_trial(world, rule):
    advice = ts.advise(log_of(world, rule), current=rule, seed=world["seed"])
    truth = truly(world, advice.scenario.tutors).verdicts.filter(tutor="advised").row(0, named=True)
    rows = advice.verdicts("advised")
    holds = [
        rows[f"{name}_low"].min() <= truth[name] <= rows[f"{name}_high"].max()
        for name in ("outcome", "effort")
    ]
    is_better = truth["verdict"] == "better" or (
        truth["outcome"] >= -0.01 and truth["effort"] < -0.02
    )
    return (
        advice.advice,
        all(holds),
        is_better,
        round(truth["outcome"], 4),
        round(truth["effort"], 3),
    )


def advice(report, logs=40):
    kinds = (["ability-bkt", "irt", "memory", "irt-two-valued"] * logs)[:logs]
    worlds = [world_of(kind, 2001 + at) for at, kind in enumerate(kinds)]
    found = list(trials(advice_trial, worlds, [LOGGING_RULES[2]] * logs))
    add_rate(report, "Both intervals hold the truth", [row[1] for row in found], least=85)
    add_rate(
        report,
        "Told to switch, wrongly",
        [said == "switch" and not better for said, _, better, *_ in found],
        most=5,
    )


def already_best(report, logs=40):
    """Everyone learns a skill from two attempts, and only a little from any more."""
    students = {
        "kind": "memory",
        "prior": 0.05,
        "learn": 0.9,
        "first_worth": 0.5,
        "guess": 0.1,
        "slip": 0.1,
    }
    course = {"skills": SKILLS, "items_per_skill": 20}
    worlds = [
        {"seed": 3001 + at, "curriculum": course, "populations": {"truth": students}}
        for at in range(logs)
    ]
    found = list(trials(advice_trial, worlds, [{"kind": "fixed", "attempts": 2}] * logs))
    add_rate(report, "Told to switch from the best", [row[0] == "switch" for row in found], most=5)


def savings_trial(name, world):
    rule = LOGGING_RULES[2]
    advice = ts.advise(
        log_of(world, rule, students=3000, limit=50).drop("time", "seconds"), current=rule
    )
    streaks = {
        f"{length}/{limit}": {
            "mastery": {"kind": "streak", "length": length},
            "max_attempts": limit,
        }
        for length in range(1, 9)
        for limit in (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50)
        if limit >= length
    }
    points = truly(world, streaks, 1500).metrics.pivot("metric", index="tutor", values="mean")
    tutors = {
        "current": {"mastery": rule, "max_attempts": 50},
        "advised": advice.scenario.tutors["advised"],
    }
    own = (
        truly(world, tutors, 1500)
        .metrics.filter(tutor="advised")
        .pivot("metric", index="tutor", values="mean")
    )
    rival = _fewest_attempts(
        points["attempts"].to_numpy(), points["test_score"].to_numpy(), own["test_score"][0]
    )
    result = truly(world, tutors)
    weakest = result.harm.filter(tutor="advised", group="weak starters", metric="test_score")[
        "difference"
    ]
    changes = result.verdicts["outcome"][0], weakest[0] if len(weakest) else 0
    return (
        name,
        advice.advice,
        advice.tutors["advised"],
        round(own["attempts"][0] / rival - 1, 3),
        *np.round(changes, 4).tolist(),
    )


def _fewest_attempts(attempts, scores, score):
    """That reach a score, by any rule or mixture of two, so that the grid flatters nobody."""
    above, below = scores >= score, scores < score
    if not (above.any() and below.any()):
        return attempts[above].min() if above.any() else attempts.max()
    share = (score - scores[below, None]) / (scores[above] - scores[below, None])
    return min(
        (attempts[below, None] * (1 - share) + attempts[above] * share).min(), attempts[above].min()
    )


def savings(report):
    """The hidden students are each population of a calibration to a real log, on 12 skills."""
    names, worlds = [], []
    for file in ("assistments-2009/train.csv", "algebra-2005/responses.csv"):
        found = ts.calibrate(
            data() / file, skills=12, current="streak", resamples=10, workers=WORKERS
        )
        for name, population in found.populations.items():
            names.append(f"{file.partition('-')[0]}, {name}")
            worlds.append(
                {
                    "seed": len(names),
                    "curriculum": found.course,
                    "populations": {"truth": population},
                }
            )
    *_, saved, overall, weakest = zip(*trials(savings_trial, names, worlds), strict=True)
    report.add(
        "Attempts against the best streak and limit: mean", 100 * np.mean(saved), "%", most=-20
    )
    report.add("  the worst", 100 * max(saved), "%", most=3)
    report.add("Worst change in score, overall", 100 * min(overall), "points", least=-1)
    report.add("  for the weakest third", 100 * min(weakest), "points", least=-1)


WORKERS = int(os.environ.get("TUTOR_SIM_WORKERS", "2"))

if __name__ == "__main__":
    warnings.simplefilter("ignore", ts.InputWarning)
    figures, counts = Report(), [int(word) for word in sys.argv[1:] if word.isdecimal()]
    for part in (gains, verdicts, advice, already_best, savings):
        if part.__name__ in sys.argv[1:]:
            part(figures, *counts)
    figures.finish()
