"""Ground truth: simulated students, and what they really know."""

from tutor_sim.core.parts import register_parts

register_parts(__name__)
