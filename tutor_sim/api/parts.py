"""What a user needs to write a part of their own."""

from tutor_sim.base.parts import Part
from tutor_sim.conformance import check
from tutor_sim.data.curriculum import NO_SKILL, Curriculum
from tutor_sim.data.events import Action, Status
from tutor_sim.data.roster import Roster
from tutor_sim.models.priors import Prior
from tutor_sim.models.step import Answer
from tutor_sim.models.student_model import StudentModel
from tutor_sim.students.population import Population
from tutor_sim.tracers.tracer import Outlook, Tracer
from tutor_sim.tutors.mastery import MasteryRule
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View

__all__ = [
    "NO_SKILL",
    "Action",
    "Answer",
    "Choices",
    "Curriculum",
    "MasteryRule",
    "Outlook",
    "Part",
    "Population",
    "Prior",
    "Roster",
    "Sequencer",
    "Status",
    "StudentModel",
    "Tracer",
    "View",
    "check",
]
