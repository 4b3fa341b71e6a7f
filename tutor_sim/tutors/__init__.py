"""Tutors: a tracer, a mastery rule and a sequencer, which see answers and never the truth."""

from tutor_sim.core.parts import register_parts

register_parts(__name__)
