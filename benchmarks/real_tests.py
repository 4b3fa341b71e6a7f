"""How often a real test that is looked at daily raises a false alarm, or finds a true difference.

Students are drawn from large simulated arms, and come evenly over the term. Each works for five
days, so that a look also sees unfinished effort, and then takes a 20-item test.
"""

import numpy as np
import polars as pl
from harness import Report

import tutor_sim as ts

TESTS, DAYS, DAYS_OF_WORK, POOL = 400, 60, 5, 200_000
CLEAR = {"better", "worse", "trade-off"}
RIVALS = {f"{count} each": count for count in (7, 8, 9, 12)}
SCENARIO = {
    "students": POOL,
    "curriculum": {"skills": 5},
    "post_test": {"items": 20},
    "populations": {"p": {"kind": "ability-bkt"}},
    "tutors": {
        **{
            name: {"mastery": {"kind": "fixed", "attempts": count}}
            for name, count in ({"6 each": 6} | RIVALS).items()
        },
        "streak": {"mastery": "streak"},
    },
}


def daily(random, pools, students, class_size=1):
    """Each day's result. A class shares a shift of 15% of the variance, in score and in time."""
    units = 2 * students // class_size
    arm, start = (
        random.integers(top, size=units).repeat(class_size) for top in (2, DAYS - DAYS_OF_WORK + 1)
    )
    arms = {}
    for number, pool in enumerate(pools):
        own = arm == number
        rows = pool[random.integers(POOL, size=own.sum())].with_columns(
            start=start[own], classroom=None
        )
        if class_size > 1:
            classes = np.arange(units).repeat(class_size)[own]
            rows = rows.with_columns(
                *(
                    pl.col(name)
                    + pool[name].std()
                    * (0.15 / 0.85) ** 0.5
                    * pl.Series(random.normal(size=units)[classes])
                    for name in ("test_score", "minutes")
                ),
                classroom=classes,
            )
        arms[f"arm {number}"] = rows
    for day in range(1, DAYS + 1):
        done = ((day - pl.col("start")) / DAYS_OF_WORK).clip(0, 1)
        seen = pl.col("minutes") * done, pl.when(done == 1).then("test_score")
        yield ts.LiveResult(
            {name: rows.filter(done > 0).with_columns(*seen) for name, rows in arms.items()}
        )


def looks(*arguments) -> pl.DataFrame:
    return pl.DataFrame(
        [result.verdicts.row(0, named=True) for result in daily(*arguments)],
        infer_schema_length=None,
    )


def ever(rows: pl.DataFrame, name: str, signs=(1, -1)) -> bool:
    low, high = (rows[f"{name}_{end}"].cast(float) for end in ("low", "high"))
    return (1 in signs and (low > 0).any()) or (-1 in signs and (high < 0).any())


def main() -> None:
    report, random = Report(), np.random.default_rng(0)
    result = ts.run(SCENARIO, record="none")
    pools = {
        tutor: own["test_score", "minutes", "attempts"] for (_, tutor), own in result.by_arm.items()
    }
    for what, students, class_size in (("2,000 students", 1000, 1), ("40 classes of 25", 500, 25)):
        tests = [looks(random, [pools["streak"]] * 2, students, class_size) for _ in range(TESTS)]
        alarms = sum(bool(CLEAR & set(rows["verdict"])) for rows in tests)
        report.add(f"A/A, {what}: ever a clear verdict", alarms, f"of {TESTS}", most=28)
        for name in ("outcome", "effort"):
            missed = sum(ever(rows, name) for rows in tests)
            report.add(
                f"    the interval of {name} ever excludes 0", missed, f"of {TESTS}", most=28
            )
    sizes = ts.power(SCENARIO, students=POOL).sizes.filter(metric="test_score")
    for tutor, difference, students in sizes["tutor", "difference", "students"].rows():
        if tutor in RIVALS:
            tests = [
                looks(random, [pools["6 each"], pools[tutor]], 2 * students) for _ in range(TESTS)
            ]
            found = np.mean([ever(rows, "outcome", [np.sign(difference)]) for rows in tests])
            what = f"{100 * difference:+.1f} points, with 2 × {students:,} in each arm: found"
            report.add(what, 100 * found, "%", least=80)
            clear = np.mean([bool(CLEAR & set(rows["verdict"])) for rows in tests])
            report.add("    and a clear verdict", 100 * clear, "%")
    report.finish()


if __name__ == "__main__":
    main()
