"""The yardstick for simulation speed: workload W in plain SimPy, with a process for each student.

Items are drawn with replacement, luck comes from one stream, and no outcomes are scored. Responses
are kept in memory, to be scored or stored afterwards. It prints their number and rate, as JSON.
"""

import argparse
import json
import math
import random
import time
from collections.abc import Iterator

import simpy
import sqlalchemy as sa

SKILLS, ITEMS_PER_SKILL = 10, 50
PRIOR, LEARN, GUESS, SLIP = 0.2, 0.15, 0.2, 0.1
MASTERY = 0.95
LOG_MEDIAN_SECONDS, LOG_SECONDS_SPREAD = math.log(20), 0.5
ROWS_PER_INSERT = 10_000

RESPONSES = sa.Table(
    "responses",
    sa.MetaData(),
    *(sa.Column(name, sa.Integer) for name in ("student", "step", "skill", "item", "correct")),
    *(sa.Column(name, sa.Float) for name in ("time", "seconds", "p_correct", "belief", "known")),
)


def study(
    env: simpy.Environment, student: int, luck: random.Random, log: list[tuple]
) -> Iterator[simpy.Event]:
    """Practise each skill in turn, until BKT believes it mastered."""
    step = 0
    for skill in range(SKILLS):
        known, belief = luck.random() < PRIOR, PRIOR
        while belief < MASTERY:
            item = skill * ITEMS_PER_SKILL + luck.randrange(ITEMS_PER_SKILL)
            p_correct = belief * (1 - SLIP) + (1 - belief) * GUESS
            seconds = luck.lognormvariate(LOG_MEDIAN_SECONDS, LOG_SECONDS_SPREAD)
            yield env.timeout(seconds)

            correct = luck.random() < (1 - SLIP if known else GUESS)
            known = known or luck.random() < LEARN
            belief *= (1 - SLIP) / p_correct if correct else SLIP / (1 - p_correct)
            belief += (1 - belief) * LEARN
            log.append(
                (student, step, skill, item, correct, env.now, seconds, p_correct, belief, known)
            )
            step += 1


def simulate(students: int) -> list[tuple]:
    """A row of RESPONSES for each response, in order of time."""
    env, luck, log = simpy.Environment(), random.Random(1), []
    for student in range(students):
        env.process(study(env, student, luck, log))
    env.run()
    return log


def store(log: list[tuple], path: str) -> None:
    engine, names = sa.create_engine(sa.URL.create("sqlite", database=path)), RESPONSES.c.keys()
    RESPONSES.create(engine)
    with engine.begin() as connection:
        for first in range(0, len(log), ROWS_PER_INSERT):
            rows = [
                dict(zip(names, row, strict=True)) for row in log[first : first + ROWS_PER_INSERT]
            ]
            connection.execute(RESPONSES.insert(), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=5000, help="with more, the rate falls")
    parser.add_argument("--db", help="a new SQLite file in which to store every response")
    options = parser.parse_args()
    started = time.process_time()
    log = simulate(options.students)
    if options.db:
        store(log, options.db)
    rate = len(log) / (time.process_time() - started)
    print(json.dumps({"responses": len(log), "per_cpu_second": round(rate)}))
