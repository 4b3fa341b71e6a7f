"""A scenario as a Gymnasium environment, in which an episode is one student's course."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tutor_sim.api.experiments import ScenarioSource, load_scenario
from tutor_sim.core.arrays import Array, Bools, Floats, Ints
from tutor_sim.core.errors import InputError, unknown
from tutor_sim.core.units import MINUTE
from tutor_sim.engine.world import World
from tutor_sim.experiments.arms import arms
from tutor_sim.gym.agent import Observations
from tutor_sim.gym.intake import Intake, Steered
from tutor_sim.tracers.bkt import Bkt

Info = dict[str, Any]

_LEAST_INTAKE, _INTAKE_PER_SEAT = 64, 4


class TutorVectorEnv(VectorEnv[Observations, Array, Array]):
    """`num_envs` students at once. The step after an episode's last brings a new student.

    The agent is the sequencer of the scenario's `tutor`, and meets its `population`: the first of
    each unless named. A step costs `minute_cost` for each minute worked, and the last one also
    pays the gain in expected post-test score.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        scenario: ScenarioSource = "quickstart",
        num_envs: int = 1,
        *,
        population: str | None = None,
        tutor: str | None = None,
        minute_cost: float = 0.002,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}")
        self.num_envs, self.minute_cost = num_envs, minute_cost
        self._world = _world(scenario, population, tutor)
        self.curriculum = self._world.curriculum
        self._skills = len(self.curriculum.skills)
        self.single_observation_space = spaces.Box(0, 1, (3 * self._skills + 1,), np.float32)
        self.single_action_space = spaces.Discrete(self._skills + 1)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._prefix = ""

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observations, Info]:
        """A seed chooses the students. None of them is ever in a run of the scenario."""
        super().reset(seed=seed)
        if seed is not None or not self._prefix:
            self._prefix, self._enrolled = f"gym-{self.np_random_seed}-", 0
            self._rows, self._unseated = np.zeros(self.num_envs, np.int64), np.zeros(0, np.int64)
        self._over = np.ones(self.num_envs, np.bool_)
        self._seat()
        return self._intake.observations(self._rows), {}

    def step(self, actions: Array) -> tuple[Observations, Floats, Bools, Bools, Info]:
        actions = self._checked(actions)
        seats = np.flatnonzero(~self._over)
        self._seat()
        who, rewards = self._rows[seats], np.zeros(self.num_envs)
        seconds, over = self._intake.step(who, actions[seats])
        rewards[seats] = seconds * (-self.minute_cost / MINUTE)
        if (ended := np.flatnonzero(over)).size:
            self._over[seats[ended]] = True
            rewards[seats[ended]] += self._intake.gain(who[ended])
        observations = self._intake.observations(self._rows)
        return observations, rewards, self._over.copy(), np.zeros_like(self._over), {}

    def _checked(self, actions: Array) -> Ints:
        if not self._prefix:
            raise gymnasium.error.ResetNeeded("call reset before step")
        actions = np.asarray(actions)
        if not (
            actions.shape == (self.num_envs,)
            and actions.dtype.kind in "iu"
            and 0 <= actions.min() <= actions.max() <= self._skills
        ):
            raise InputError(f"each student needs one action, from 0 to {self._skills}: {actions}")
        return actions

    def _seat(self) -> None:
        """Give each seat whose episode is over to a new student."""
        seats = np.flatnonzero(self._over)
        if len(seats) > len(self._unseated):
            self._take_in(np.flatnonzero(~self._over))
        if len(seats) > len(self._unseated):
            raise InputError("hardly any of this population's students attend a session")
        self._rows[seats], self._unseated = np.split(self._unseated, [len(seats)])
        self._over[seats] = False

    def _take_in(self, busy: Ints) -> None:
        first, rows = self._enrolled, np.concatenate([self._rows[busy], self._unseated])
        self._enrolled += _LEAST_INTAKE + _INTAKE_PER_SEAT * self.num_envs
        staying = self._intake.numbers[rows] if rows.size else rows
        numbers = np.concatenate([staying, np.arange(first, self._enrolled)])
        intake = Intake(self._world, numbers, self._prefix)
        if rows.size:
            intake.take_over(self._intake, rows)
        self._intake: Intake = intake
        self._rows[busy] = np.arange(len(busy))
        self._unseated = intake.attending[len(busy) :]


class TutorEnv(gymnasium.Env[Observations, Any]):
    """One student at a time. It takes the options of `TutorVectorEnv`."""

    def __init__(self, scenario: ScenarioSource = "quickstart", **options: Any) -> None:
        self._vector = TutorVectorEnv(scenario, 1, **options)
        self.curriculum = self._vector.curriculum
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space
        self._over = True

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        self._over = False
        return self._vector.reset(seed=seed)[0][0], {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, Info]:
        if self._over:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset")
        observations, rewards, over, _, _ = self._vector.step(np.array([action]))
        self._over = bool(over[0])
        return observations[0], float(rewards[0]), self._over, False, {}


def _world(source: ScenarioSource, population: str | None, tutor: str | None) -> World:
    """One arm, with its tracer fitted and no refits, and the agent in place of its sequencer."""
    scenario = load_scenario(source)

    def only(role: str, name: str | None, parts: dict[str, Any]) -> dict[str, Any]:
        if name is not None and name not in parts:
            raise InputError(unknown(role, name, parts))
        name = name or next(iter(parts))
        return {name: parts[name]}

    ((name, own),) = only("tutor", tutor, scenario.tutors).items()
    steered = {"tracer": own.tracer or Bkt(), "sequencer": Steered(), "refit": None}
    arm = {
        "populations": only("population", population, scenario.populations),
        "tutors": {name: own.model_copy(update=steered)},
    }
    return replace(next(arms(scenario.model_copy(update=arm))).world, tests={})
