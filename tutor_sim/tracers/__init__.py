"""Knowledge tracing: models that estimate what a student knows from their answers alone."""

from tutor_sim.core.discovery import import_modules

import_modules(__name__)
