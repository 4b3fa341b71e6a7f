"""The built-in mastery rules and sequencers."""

from tutor_sim.tutors.mastery import (
    AllOf,
    AnyOf,
    Fixed,
    MovingAverage,
    PredictiveSimilarity,
    Streak,
    Threshold,
    WheelSpinning,
)
from tutor_sim.tutors.sequencers.chain import Chain
from tutor_sim.tutors.sequencers.explain import AskWhy
from tutor_sim.tutors.sequencers.oatutor import Oatutor
from tutor_sim.tutors.sequencers.placement import Placement
from tutor_sim.tutors.sequencers.planner import Planner
from tutor_sim.tutors.sequencers.review import Leitner, Review
from tutor_sim.tutors.sequencers.sequencer import (
    Blocked,
    Interleaved,
    Prerequisites,
    Random,
    Weakest,
)
from tutor_sim.tutors.sequencers.target import TargetSuccess
from tutor_sim.tutors.sequencers.teacher import AskTeacher
from tutor_sim.tutors.sequencers.zpdes import Zpdes

__all__ = [
    "AllOf",
    "AnyOf",
    "AskTeacher",
    "AskWhy",
    "Blocked",
    "Chain",
    "Fixed",
    "Interleaved",
    "Leitner",
    "MovingAverage",
    "Oatutor",
    "Placement",
    "Planner",
    "PredictiveSimilarity",
    "Prerequisites",
    "Random",
    "Review",
    "Streak",
    "TargetSuccess",
    "Threshold",
    "Weakest",
    "WheelSpinning",
    "Zpdes",
]
