"""What a user needs to write a part of their own."""

from tutor_sim.base.errors import InputError, InputWarning
from tutor_sim.conformance import check
from tutor_sim.data.curriculum import NO_SKILL, Curriculum
from tutor_sim.data.events import Status
from tutor_sim.students.population import Population
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import MasteryRule
from tutor_sim.tutors.sequencers.sequencer import Sequencer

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
