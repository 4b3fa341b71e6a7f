"""The planner against even practice at equal minutes, and its speed.

`known_students.py savings` sets it against the best tuned streak and limit.
"""

import sys
import warnings

from harness import WORKLOAD, Report, cpu_seconds, data, plain_simpy

import tutor_sim as ts

EVEN = {"mastery": {"kind": "fixed", "attempts": 200}, "sequencer": "interleaved"}


def equal_minutes(report):
    """Every tutor uses all of three sessions, and the test is two days later."""
    found = ts.calibrate(data() / "cloze/responses.csv", resamples=10, current="streak")
    models = found.student_models | {"mixture": found.models["mixture"].tracer}
    planners = {
        name: {"tracer": model, "sequencer": {"kind": "planner", "price": 0, "gain_floor": 0}}
        for name, model in models.items()
    }
    scenario = {
        "students": 1000,
        "curriculum": found.course,
        "assigned": found.assigned,
        "schedule": {"sessions": 3, "minutes": 15, "every_days": 2},
        "post_test": {"days_after": 2},
    }
    for name, population in found.populations.items():
        tutors = {"even": EVEN} | {each: planners[each] for each in ("mixture", found.best, name)}
        result = ts.run(scenario | {"populations": {name: population}, "tutors": tutors})
        for row in result.comparisons.filter(metric="test_score").to_dicts():
            gap = f"{100 * row['difference']:+.2f} ± {100 * (row['high'] - row['difference']):.2f}"
            what = f"On {name}, planning on {row['tutor']}: {gap}, at most"
            # One model alone is not expected to suit students of another kind.
            least = 0 if row["tutor"] in ("mixture", name) else None
            report.add(what, 100 * row["high"], "points", least=least)


def speed(report):
    tutor = next(iter(ts.load_scenario(WORKLOAD).tutors))
    scenario = ts.load_scenario(WORKLOAD, {f"tutors.{tutor}.sequencer": "planner"})
    responses = ts.run(scenario, students=30_000).responses
    rate = responses / cpu_seconds(lambda: ts.run(scenario, students=30_000))
    report.add("Workload W under the planner", rate, "/s")
    report.add("  over the yardstick", rate / plain_simpy(), "×", least=5)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ts.InputWarning)
    figures = Report()
    for part in (equal_minutes, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(figures)
    figures.finish()
