"""Train a small agent in the Gymnasium environment, then run it against the built-in tutors.

    python scenarios/train_agent.py

It needs the extra `gym`. The policy has four weights, found by the cross-entropy method.
"""

import gymnasium
import numpy as np

import tutor_sim as ts
from tutor_sim.gym import Agent

MINUTE_COST = 0.005
"""A point of test score is worth two minutes."""
CANDIDATES, STUDENTS_EACH, ELITE, ROUNDS = 32, 64, 6, 12

SCENARIO = {
    "students": 2000,
    "curriculum": {"skills": 6, "items_per_skill": 40},
    "schedule": {"sessions": 4, "minutes": 10},
    "populations": {
        "mixed": {
            "kind": "bkt",
            "prior": 0.25,
            "learn": {"beta": [3, 17]},
            "guess": 0.2,
            "slip": 0.1,
        }
    },
    "tutors": {
        "bkt-95": {"tracer": "bkt"},
        "three-in-a-row": {"mastery": "streak"},
        "ten-each": {"mastery": "fixed", "sequencer": "interleaved"},
    },
}


def policy(weights: np.ndarray, observations: np.ndarray) -> np.ndarray:
    """Score each skill by its belief, attempts and streak. Rest if no score is above 0."""
    features = observations[:, :-1].reshape(len(observations), 3, -1)
    scores = weights[..., :1] + (weights[..., 1:, None] * features).sum(axis=-2)
    return np.column_stack([scores, np.zeros(len(scores))]).argmax(axis=1)


class Trained(Agent):
    weights: list[float]

    def act(self, observations):
        return policy(np.array(self.weights), observations)


def first_returns(envs: gymnasium.vector.VectorEnv, weights: np.ndarray) -> np.ndarray:
    """The return of each environment's next episode, each under its own row of weights."""
    observations, _ = envs.reset()
    returns, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        observations, rewards, over, _, _ = envs.step(policy(weights, observations))
        returns += rewards * playing
        playing &= ~over
    return returns


def train() -> list[float]:
    count = CANDIDATES * STUDENTS_EACH
    envs = gymnasium.make_vec("TutorSim-v0", count, scenario=SCENARIO, minute_cost=MINUTE_COST)
    envs.reset(seed=0)
    random, mean, spread = np.random.default_rng(0), np.zeros(4), np.ones(4)
    for number in range(1, ROUNDS + 1):
        candidates = random.normal(mean, spread, (CANDIDATES, 4))
        returns = first_returns(envs, candidates.repeat(STUDENTS_EACH, axis=0))
        elite = candidates[returns.reshape(CANDIDATES, -1).mean(axis=1).argsort()[-ELITE:]]
        mean, spread = elite.mean(axis=0), elite.std(axis=0) + 0.3 / number
        print(f"Round {number:2}: mean return {returns.mean():.3f}")
    return mean.tolist()


def main() -> ts.RunResult:
    agent = {"tracer": "bkt", "sequencer": Trained(weights=train())}
    result = ts.run(ts.load_scenario(SCENARIO, {"tutors.agent": agent}))
    print(f"\n{'On new students':<16}{'test score':>12}{'minutes':>9}{'return':>8}")
    for (_, tutor), outcomes in result.by_arm.items():
        score, start, minutes = outcomes["test_score", "start_score", "minutes"].mean().row(0)
        gain = score - start - MINUTE_COST * minutes
        print(f"{tutor:<16}{score:>12.3f}{minutes:>9.1f}{gain:>8.3f}")
    return result


if __name__ == "__main__":
    main()
