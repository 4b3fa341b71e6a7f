"""What a user needs to write a part of their own."""

from tutor_sim.conformance import check
from tutor_sim.core.curriculum import NO_SKILL, Curriculum
from tutor_sim.core.errors import InputError, InputWarning
from tutor_sim.core.events import Status
from tutor_sim.students.population import Population
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import MasteryRule
from tutor_sim.tutors.sequencers import Sequencer

__all__ = [
    "NO_SKILL",
    "Curriculum",
    "InputError",
    "InputWarning",
    "MasteryRule",
    "Population",
    "Sequencer",
    "Status",
    "Tracer",
    "check",
]
