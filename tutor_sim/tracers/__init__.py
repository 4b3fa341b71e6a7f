"""Knowledge tracing: models that estimate what a student knows from their answers alone."""

from tutor_sim.core.parts import register_parts

register_parts(__name__)
