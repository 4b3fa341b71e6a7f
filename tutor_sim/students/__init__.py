"""Ground truth: simulated students, and what they really know."""

from tutor_sim.core.discovery import import_modules

import_modules(__name__)
