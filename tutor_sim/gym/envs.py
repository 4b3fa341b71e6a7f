"""A scenario as a Gymnasium environment, in which an episode is one student's course."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.api.experiments import ScenarioSource, load_scenario
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.data.units import MINUTE
from tutor_sim.engine.world import World
from tutor_sim.experiments.arms import fitted_worlds
from tutor_sim.gym.agent import Observations
from tutor_sim.gym.episodes import Steered
from tutor_sim.gym.seats import Seats
from tutor_sim.tracers.bkt.tracer import Bkt

Info = dict[str, Any]


class TutorVectorEnv(VectorEnv[Observations, Array, Array]):
    """A Gymnasium environment of many students at once, in which an episode is a student's course.

    The step after an episode's last brings a new student. [Gymnasium](gymnasium.md) describes the
    actions, observations and rewards.

    Parameters
    ----------
    scenario
        The course, the calendar, the populations and the tutors.
    num_envs
        How many students are stepped together.
    population
        Whose students the agent meets. By default, the first.
    tutor
        Whose sequencer the agent replaces. By default, the first.
    minute_cost
        The reward lost for each minute of work. An episode's last step also pays the gain in
        expected post-test score.
    render_mode
        Must be None, as nothing is rendered.

    Examples
    --------
    >>> from tutor_sim.gym import TutorVectorEnv
    >>> envs = TutorVectorEnv("quickstart", 4)
    >>> observations, info = envs.reset(seed=0)
    >>> observations, rewards, *_ = envs.step(np.array([0, 0, 1, 1]))
    >>> rewards.shape
    (4,)
    """

    metadata: dict[str, Any] = {"render_modes": []}
    # Gymnasium 1.0 resets on the next step too, but has no name for it.
    if hasattr(gymnasium.vector, "AutoresetMode"):
        metadata["autoreset_mode"] = gymnasium.vector.AutoresetMode.NEXT_STEP

    def __init__(
        self,
        scenario: ScenarioSource = "quickstart",
        num_envs: int = 1,
        *,
        population: str | None = None,
        tutor: str | None = None,
        minute_cost: float = 0.002,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            # Trainers that ask for pictures by default try again without them after a TypeError.
            raise TypeError(f"nothing is rendered: render_mode must be None, not {render_mode!r}")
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
        self._seats: Seats | None = None
        self._over = np.ones(num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observations, Info]:
        """A seed chooses the students. None of them is ever in a run of the scenario.

        A list has a seed for each seat, which then meets the students of a `TutorEnv` with that
        seed, or None to carry on. `options["reset_mask"]` marks the only seats to reset.
        """
        mask = self._checked_mask(options or {})
        if self._seats is None and not mask.all():
            raise gymnasium.error.ResetNeeded("reset every seat before resetting only some")
        if seed is None or isinstance(seed, int):
            super().reset(seed=seed)
            seeded, seeds = np.flatnonzero(mask), [] if seed is None else [seed]
        else:
            seeded, seeds = self._checked_seeds(seed, mask)
        self._seats = seats = self._seats or Seats(self._world, self.num_envs, self.np_random_seed)
        if seeds:
            seats.start_queues(seeded, seeds)
        seats.renew(mask)
        self._over[mask] = False
        return seats.episodes.observations(seats.rows), {}

    def step(self, actions: Array) -> tuple[Observations, Floats, Bools, Bools, Info]:
        if self._seats is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        actions, busy = self._checked_actions(actions), np.flatnonzero(~self._over)
        self._seats.renew(self._over)
        self._over[:] = False
        episodes, rows = self._seats.episodes, self._seats.rows
        who, rewards = rows[busy], np.zeros(self.num_envs)
        seconds, over = episodes.step(who, actions[busy])
        rewards[busy] = seconds * (-self.minute_cost / MINUTE)
        if (ended := np.flatnonzero(over)).size:
            self._over[busy[ended]] = True
            rewards[busy[ended]] += episodes.gain(who[ended])
        terminated, truncated = self._over.copy(), np.zeros_like(self._over)
        return episodes.observations(rows), rewards, terminated, truncated, {}

    def _checked_actions(self, actions: Array) -> Ints:
        actions = np.asarray(actions)
        if not (
            actions.shape == (self.num_envs,)
            and actions.dtype.kind in "iu"
            and 0 <= actions.min() <= actions.max() <= self._skills
        ):
            raise InputError(f"each student needs one action, from 0 to {self._skills}: {actions}")
        return actions

    def _checked_mask(self, options: Info) -> Bools:
        # It stays in `options`, where wrappers look for it afterwards.
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_ or not mask.any():
            raise InputError(
                f"reset_mask must have a boolean for each of the {self.num_envs:,} seats, and at "
                f"least one True: {mask}"
            )
        return mask

    def _checked_seeds(self, seeds: Sequence[int | None], mask: Bools) -> tuple[Ints, list[int]]:
        """The seats of `mask` that are given a seed, and their seeds."""
        if not (
            isinstance(seeds, Collection)
            and len(seeds) == self.num_envs
            and all(seed is None or (isinstance(seed, Integral) and seed >= 0) for seed in seeds)
        ):
            raise InputError(
                "seed must be an int from 0 up, or a list with one of those or None for each of "
                f"the {self.num_envs:,} seats: {seeds!r}"
            )
        given = {seat: seed for seat, seed in enumerate(seeds) if mask[seat] and seed is not None}
        return np.array(list(given), np.int64), list(given.values())


class TutorEnv(gymnasium.Env[Observations, Any]):
    """A Gymnasium environment of one student at a time.

    Parameters
    ----------
    scenario, population, tutor, minute_cost, render_mode
        As for `TutorVectorEnv`.

    Examples
    --------
    >>> from tutor_sim.gym import TutorEnv
    >>> env = TutorEnv("quickstart", population="irt")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(0)
    >>> reward < 0  # the minutes are paid for before the gain comes
    True
    """

    def __init__(
        self,
        scenario: ScenarioSource = "quickstart",
        *,
        population: str | None = None,
        tutor: str | None = None,
        minute_cost: float = 0.002,
        render_mode: None = None,
    ) -> None:
        self._vector = TutorVectorEnv(
            scenario,
            population=population,
            tutor=tutor,
            minute_cost=minute_cost,
            render_mode=render_mode,
        )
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
    (world,) = fitted_worlds(scenario.model_copy(update=arm)).values()
    return replace(world, tests={})
