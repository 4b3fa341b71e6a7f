"""`audit` on planted faults: wrong keys in real logs and quizzes, flat skills, and false taggings.

The method's constants were chosen with `--seed 100`. The manual's figures are from the default.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, data
from scipy import special

import tutor_sim as ts

LOGS = {
    "ASSISTments": ["assistments-2009/train.csv", "assistments-2009/test.csv"],
    "Statics": ["statics-2011/train.csv", "statics-2011/test.csv"],
    "Algebra": ["algebra-2005/responses.csv"],
    "Cloze": ["cloze/responses.csv"],
}
FAULTS = {"reversed": (1, 90), "distractor": (1 / 3, 85), "popular distractor": (0.6, None)}
"""The share of wrong answers that each marks right, and the percentage to be found. The last is
a fault that the method has no account of."""
RULES = ("audit", "Moodle", "Canvas")
PLANTED_SHARE, LEAST_ANSWERS, PLANTINGS, QUIZZES, COURSES = 0.04, 30, 15, 500, 20
SKILLS, FLAT_SKILLS = 20, 5


def planted(log, fault, count, random):
    """The log with wrong keys on some items, and their names."""
    names = random.choice(sorted(set(log.curriculum.items)), count, replace=False).tolist()
    is_planted = np.isin(log.curriculum.items, names)[log.item]
    marked = ~log.correct & (random.random(len(log)) < FAULTS[fault][0])
    return replace(log, correct=np.where(is_planted, marked, log.correct)), names


def classical_rules(log):
    """Both are made for one quiz. Here a student's score is their share right on other items.

    Moodle doubts an item whose covariance with that score is under 15% of the most that its marks
    could have. Canvas doubts one whose point-biserial correlation is at most 0.25.
    """
    right = pl.col("correct").cast(pl.Float64)
    rights, answers = (
        each.over("student") - each.over("student", "item") for each in (right.sum(), pl.len())
    )
    rest = pl.col("rest")
    return (
        log.to_frame()
        .with_columns(rest=rights / answers)
        .drop_nans("rest")
        .group_by("item")
        .agg(
            Moodle=pl.cov(right, rest) < 0.15 * pl.cov(right.sort(), rest.sort()),
            Canvas=pl.corr(right, rest).fill_nan(1) <= 0.25,
        )
    )


def judged(log, fault, count, random):
    log, names = planted(log, fault, count, random)
    items = ts.audit(log).items.join(classical_rules(log), "item", "left")
    return items.select(
        "answers",
        pl.col("Moodle", "Canvas").fill_null(False),
        audit=pl.col("flags").list.contains("mis-keyed"),
        planted=pl.col("item").is_in(names),
        fault=pl.lit(fault),
    )


def add_rates(report, what, items, rules=RULES, targets=False):
    for rule in rules:
        held = targets and rule == "audit"
        for fault, (_, least) in FAULTS.items():
            found = items.filter("planted", fault=fault)[rule]
            label = f"{what}, {rule}: {fault} found, of {len(found):,}"
            report.add(label, 100 * found.mean(), "%", least=least if held else None)
        others = 100 * items.filter(planted=False)[rule].mean()
        report.add(f"{what}, {rule}: others flagged", others, "%", most=1 if held else None)


def wrong_keys(report, random):
    every = []
    for name, files in LOGS.items():
        log = ts.read_log([data() / file for file in files])
        count = round(PLANTED_SHARE * len(set(log.curriculum.items)))
        trials = [judged(log, fault, count, random) for fault in FAULTS for _ in range(PLANTINGS)]
        every.append(pl.concat(trials))
        add_rates(report, name, every[-1].filter(pl.col("answers") >= LEAST_ANSWERS), ["audit"])
    items, answers = pl.concat(every), pl.col("answers")
    add_rates(report, "All four", items.filter(answers >= LEAST_ANSWERS), targets=True)
    add_rates(report, "10 to 29 answers", items.filter(answers.is_between(10, 29)), ["audit"])


def quiz(random, students=25, items=12):
    """Three-parameter IRT, with five options."""
    distance = random.normal(size=(students, 1)) - random.normal(-0.4, 1, items)
    chance = 0.2 + 0.8 * special.expit(random.lognormal(0.1, 0.3, items) * distance)
    student, item = np.indices(chance.shape).reshape(2, -1)
    correct = (random.random(chance.shape) < chance).ravel()
    return ts.read_log(pl.DataFrame({"student": student, "item": item, "correct": correct}))


def quizzes(report, random):
    trials = [judged(quiz(random), fault, 1, random) for fault in FAULTS for _ in range(QUIZZES)]
    add_rates(report, "A quiz of 25", pl.concat(trials))


def course(kind, students, random, scratch):
    """A log under three in a row. Its first few skills teach nothing."""

    def by_skill(low, high):
        return random.uniform(low, high, SKILLS).tolist()

    def rates(low, high):
        return [0.0] * FLAT_SKILLS + by_skill(low, high)[FLAT_SKILLS:]

    if kind == "irt":
        population = {"difficulty": by_skill(-0.5, 1), "growth": rates(0.1, 0.4)}
    else:
        population = {"prior": by_skill(0.1, 0.5), "learn": rates(0.08, 0.3)}
        population |= {"guess": by_skill(0.1, 0.3), "slip": by_skill(0.05, 0.15)}
    scenario = {
        "seed": int(random.integers(2**31)),
        "students": students,
        "curriculum": {"skills": SKILLS, "items_per_skill": 30},
        "populations": {kind: {"kind": kind, **population}},
        "tutors": {"three in a row": {"mastery": {"kind": "streak", "length": 3}}},
    }
    ts.run(scenario, database := scratch / f"{scenario['seed']}.sqlite", record="all", workers=1)
    return ts.read_log(database)


def flat_skills(report, random, scratch):
    every = []
    for kind in ("bkt", "ability-bkt", "irt"):
        for students in (100, 200, 400):
            audits = [ts.audit(course(kind, students, random, scratch)) for _ in range(COURSES)]
            is_flat = pl.int_range(pl.len()) < FLAT_SKILLS
            every.append(pl.concat(each.skills.with_columns(flat=is_flat) for each in audits))
            add_findings(report, f"{kind}, {students} students", every[-1])
    skills = pl.concat(every)
    add_findings(report, "All courses", skills, least=80, most=2)
    flat = skills.filter("flat")
    report.add("Flat skills said to teach", 100 * (flat["finding"] == "learning").mean(), "%")
    covered = (flat["low"] < 0) & (flat["high"] > 0)
    report.add("Flat skills whose 90% interval holds 0", 100 * covered.mean(), "%")


def add_findings(report, what, skills, least=None, most=None):
    flat, teaching = (
        100 * (skills.filter(flat=each)["finding"] == "little learning").mean()
        for each in (True, False)
    )
    report.add(f"{what}: flat skills found", flat, "%", least=least)
    report.add(f"{what}: teaching skills flagged", teaching, "%", most=most)


def taggings(report, random, scratch):
    """The true tagging, against three that are false."""
    wins = []
    for kind in ("bkt", "ability-bkt", "irt"):
        for _ in range(COURSES // 4):
            log = course(kind, 100, random, scratch)
            skill, items = log.curriculum.first_skill, log.curriculum.items
            moved = random.random(len(items)) < 0.1
            rivals = {
                "merged": skill // 2,
                "split": 2 * skill + random.integers(2, size=len(items)),
                "a tenth moved": np.where(moved, random.integers(SKILLS, size=len(items)), skill),
            }
            names = list(map(str, range(2 * SKILLS)))
            courses = {
                name: ts.Curriculum(skills=names, items=items, item_skills=tags[:, None].tolist())
                for name, tags in rivals.items()
            }
            result = ts.audit(log, courses)
            best, *others = result.taggings.iter_rows(named=True)
            wins.append(best["tagging"] == result.tagging and all(row["low"] > 0 for row in others))
    report.add(f"The true tagging clearly wins, of {len(wins)} courses", 100 * np.mean(wins), "%")


def speed(report, scratch):
    command = [sys.executable, "-c", "from tutor_sim.cli import main; main()", "audit"]
    command += [str(data() / file) for file in LOGS["ASSISTments"]]

    def seconds(*options):
        started = time.perf_counter()
        subprocess.run([*command, *options], check=True, capture_output=True)
        return time.perf_counter() - started

    report.add("The command, on ASSISTments", min(seconds() for _ in range(3)), "s", most=5)
    report.add("With --report", min(seconds("--report", scratch / "a.html") for _ in range(3)), "s")


def main(scratch: Path) -> None:
    report = Report()
    parts = {
        "keys": lambda random: wrong_keys(report, random),
        "quizzes": lambda random: quizzes(report, random),
        "skills": lambda random: flat_skills(report, random, scratch),
        "taggings": lambda random: taggings(report, random, scratch),
        "speed": lambda _: speed(report, scratch),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name](np.random.default_rng(arguments.seed))
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
