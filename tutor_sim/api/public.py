"""Every public name. Each is found as `tutor_sim.NAME`."""

from tutor_sim.api.advice import *
from tutor_sim.api.audit import *
from tutor_sim.api.decisions import *
from tutor_sim.api.errors import *
from tutor_sim.api.experiments import *
from tutor_sim.api.explanations import *
from tutor_sim.api.live import *
from tutor_sim.api.logs import *
from tutor_sim.api.models import *
from tutor_sim.api.parts import *
from tutor_sim.api.populations import *
from tutor_sim.api.reports import *
from tutor_sim.api.tracers import *
from tutor_sim.api.tutors import *
