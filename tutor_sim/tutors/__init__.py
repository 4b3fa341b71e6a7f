"""Tutors: a tracer, a mastery rule and a sequencer, which see answers and never the truth."""

from tutor_sim.core.discovery import import_modules

import_modules(__name__)
