"""The speed of classrooms and of large curricula, beside the plain SimPy yardstick."""

from harness import WORKLOAD, Report, cpu_seconds, plain_simpy

import tutor_sim as ts

BKT = {"prior": 0.2, "learn": 0.15, "guess": 0.2, "slip": 0.1}
FORGETTING = BKT | {"half_life_days": 10}


def rate(scenario: ts.Scenario) -> float:
    ts.run(scenario, students=25)  # Start-up is not timed.
    results = []
    seconds = cpu_seconds(lambda: results.append(ts.run(scenario).to_dict()))
    return results[0]["responses"] / seconds


def classrooms(*first: str) -> ts.Scenario:
    """400 classes of 25 on five timetables, with forgetting, prerequisites and review."""
    skills = [f"skill-{number}" for number in range(10)]
    earlier = {skill: [skills[(index - 1) // 2]] for index, skill in enumerate(skills) if index}
    sessions = {"sessions": 20, "minutes": 20, "every_days": 2}
    return ts.load_scenario(
        {
            "students": 10_000,
            "curriculum": {"skills": skills, "prerequisites": earlier},
            "classes": {"timetables": [sessions | {"start_day": day * 0.3} for day in range(5)]},
            "populations": {"forgetful": {"kind": "bkt", **FORGETTING}},
            "tutors": {
                "reviewing": {
                    "tracer": {"kind": "memory-bkt", "spacing": 2, **FORGETTING},
                    "sequencer": [*first, "review", "prerequisites"],
                }
            },
        }
    )


def main() -> None:
    report, plain = Report(), max(plain_simpy() for _ in range(3))
    report.add("plain_simpy.py", plain, "/s")
    report.add("400 classes of 25, over the yardstick", rate(classrooms()) / plain, "×", least=8)
    report.add("    with teachers", rate(classrooms("ask-teacher")) / plain, "×", least=6)
    few, many = (
        rate(ts.load_scenario(WORKLOAD, changes))
        for changes in ({}, {"curriculum.skills": 1000, "students": 4000})
    )
    report.add("Cost per response, 1,000 skills over 10", few / many, "×", most=3)
    report.finish()


if __name__ == "__main__":
    main()
