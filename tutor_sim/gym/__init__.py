"""Gymnasium environments over any scenario. They need the extra `gym`."""

try:
    import gymnasium
except ModuleNotFoundError as error:
    error.add_note('Install the extra: pip install ".[gym]" in a clone of tutor-sim')
    raise

from tutor_sim.gym.agent import Agent
from tutor_sim.gym.envs import TutorEnv, TutorVectorEnv

__all__ = ["Agent", "TutorEnv", "TutorVectorEnv"]

gymnasium.register(
    "TutorSim-v0",
    entry_point="tutor_sim.gym:TutorEnv",
    vector_entry_point="tutor_sim.gym:TutorVectorEnv",
)
