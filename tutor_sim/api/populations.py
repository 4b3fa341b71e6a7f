"""The built-in populations."""

from tutor_sim.students.ability_bkt import AbilityBktStudents
from tutor_sim.students.bkt import BktStudents
from tutor_sim.students.irt import GrowingAbility, TwoValuedAbility
from tutor_sim.students.memory import Memory
from tutor_sim.students.modelled import Modelled
from tutor_sim.students.multiscale import MultiscaleStudents
from tutor_sim.students.traced import Traced

__all__ = [
    "AbilityBktStudents",
    "BktStudents",
    "GrowingAbility",
    "Memory",
    "Modelled",
    "MultiscaleStudents",
    "Traced",
    "TwoValuedAbility",
]
