import runpy
from pathlib import Path

import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import fitted_worlds

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env  # noqa: E402

from tutor_sim.gym import Agent, TutorEnv, TutorVectorEnv  # noqa: E402

BKT = {"kind": "bkt", "prior": 0.2, "learn": 0.2, "guess": 0.2, "slip": 0.1}
PLAIN = {
    "curriculum": {"skills": 3, "items_per_skill": 20},
    "populations": {"all": BKT},
    "tutors": {"bkt": {"tracer": BKT, "max_attempts": 15}},
}
SCHOOL = PLAIN | {
    "classes": {
        "size": 7,
        "timetables": [
            {"sessions": 4, "minutes": 2, "enrolment_days": 1},
            {"sessions": 3, "minutes": 3, "every_days": 2},
        ],
    },
    "post_test": {"days_after": 5},
    "populations": {"all": {"kind": "irt", "dropout": 0.05, "ability": {"normal": [0, 1]}}},
}


def weakest(observations):
    beliefs = observations[:, :3]
    return np.where(beliefs.min(axis=1) > 0.9, 3, beliefs.argmin(axis=1))


class Weakest(Agent):
    def act(self, observations):
        return weakest(observations)


def test_gymnasium_accepts_the_environment(recwarn):
    check_env(gymnasium.make("TutorSim-v0", scenario=SCHOOL).unwrapped)
    assert not recwarn.list


@pytest.mark.parametrize("scenario", [PLAIN, SCHOOL], ids=["one sitting", "timetables"])
def test_episodes_are_the_engines_students(scenario):
    """Enough episodes for several intakes, so that students are carried from one to the next."""
    envs = gymnasium.make_vec("TutorSim-v0", 16, scenario=scenario, minute_cost=0.01)
    observations, _ = envs.reset(seed=5)
    numbers, running, was_over, returns = np.arange(16), np.zeros(16), np.zeros(16, bool), {}
    while numbers.min() < 300:
        observations, rewards, over, _, _ = envs.step(weakest(observations))
        assert observations in envs.observation_space
        numbers[was_over] = numbers.max() + 1 + np.arange(was_over.sum())
        running += rewards
        returns |= dict(zip(numbers[over], running[over], strict=True))
        running[over], was_over = 0, over

    steered = ts.load_scenario(scenario, {"tutors.bkt.sequencer": Weakest()})
    (world,) = fitted_worlds(steered).values()
    run = simulate(world, range(300), prefix="gym-5-").outcomes
    expected = run["test_score"] - run["start_score"] - 0.01 * run["minutes"]
    assert [returns[number] for number in range(300)] == pytest.approx(expected.to_list())


def test_observations_depend_on_the_answers_alone():
    """One student knows nothing and always guesses right; the other knows everything."""
    seen = []
    for truth in ({"prior": 0, "learn": 0, "guess": 1}, {"prior": 1, "slip": 0}):
        env = TutorEnv(SCHOOL | {"populations": {"all": BKT | truth}})
        seen.append([env.reset(seed=1)[0], *(env.step(step % 3)[0] for step in range(6))])
    assert np.array_equal(*seen)
    assert seen[0][-1][:3].min() > seen[0][0][:3].max()


def test_a_tutor_without_a_tracer_gets_one_and_absentees_get_no_episode():
    changes = {"tutors": {"streak": {"mastery": "streak"}}, "populations.all.absence": 0.7}
    env = TutorEnv(ts.load_scenario(SCHOOL, changes))
    for _ in range(80):
        assert env.reset()[0][0] > 0
        assert env.step(0)[1] != 0


@pytest.mark.parametrize("actions", [[0, 4], [-1, 0], [0.5, 1], [0]])
def test_bad_actions_are_refused(actions):
    envs = TutorVectorEnv(PLAIN, 2)
    envs.reset()
    with pytest.raises(ts.InputError, match="from 0 to 3"):
        envs.step(actions)


def test_the_example_learns_to_match_the_built_in_tutors():
    example = runpy.run_path(str(Path(__file__).parents[2] / "scenarios/train_agent.py"))
    returns = {
        tutor: (each["test_score"] - example["MINUTE_COST"] * each["minutes"]).mean()
        for (_, tutor), each in example["main"]().by_arm.items()
    }
    assert returns["agent"] > max(returns["ten-each"], returns["bkt-95"] - 0.01)
