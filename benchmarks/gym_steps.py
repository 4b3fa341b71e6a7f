"""The Gymnasium environments' speed on workload W, against EduSim's measured figure."""

import time

import numpy as np
from harness import WORKLOAD, Report, cpu_seconds, plain_simpy

import tutor_sim as ts
from tutor_sim.gym import TutorEnv, TutorVectorEnv

EDUSIM, PLAIN_SIMPY_THEN = 112_000, 212_000
"""Random steps per CPU-second, with no tracer, and the SimPy yardstick's rate on the same day."""
SCHEDULE = {"schedule": {"sessions": 20, "minutes": 20, "every_days": 2}}


def vector_rate(changes: dict, width: int, choices: int) -> float:
    """Random steps per CPU-second. The steps that only bring a new student are not counted."""
    envs = TutorVectorEnv(ts.load_scenario(WORKLOAD, changes), width)
    actions = np.random.default_rng(0).integers(choices, size=(100, width))
    envs.reset(seed=0)
    rates = []
    for _ in range(3):
        started, steps = time.process_time(), 0
        for step in range(1500):
            steps += width - np.count_nonzero(envs.step(actions[step % 100])[2])
        rates.append(steps / (time.process_time() - started))
    return float(np.median(rates))


def single_rate() -> float:
    env = TutorEnv(WORKLOAD)

    def episode() -> None:
        env.reset()
        for step in range(1000):
            env.step(step % 10)

    return 1000 / cpu_seconds(episode)


if __name__ == "__main__":
    report = Report()
    report.add("plain_simpy.py now, over its rate then", plain_simpy() / PLAIN_SIMPY_THEN, "×")
    for what, changes, choices in (
        ("random skills", {}, 10),
        ("random skills, 20 sessions", SCHEDULE, 10),
        ("random actions, so 11 steps an episode", {}, 11),
    ):
        rate = vector_rate(changes, 4096, choices)
        report.add(f"4,096 environments, {what}", rate, "/s")
        report.add("    over EduSim", rate / EDUSIM, "×", least=20)
    report.add("256 environments, random skills", vector_rate({}, 256, 10), "/s")
    report.add("One environment", single_rate(), "/s")
    report.finish()
