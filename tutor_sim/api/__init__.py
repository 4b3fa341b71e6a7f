"""The Python interface: everything here is also `tutor_sim.NAME`."""

from tutor_sim.api.experiments import load_run, load_scenario, replay, run
from tutor_sim.api.models import evaluate, fit, load_model
from tutor_sim.conformance import check
from tutor_sim.core.curriculum import NO_SKILL, Curriculum
from tutor_sim.core.errors import InputError, InputWarning
from tutor_sim.core.events import Status
from tutor_sim.core.log import ResponseLog
from tutor_sim.experiments.result import RunResult
from tutor_sim.experiments.scenario import Scenario
from tutor_sim.logs.reader import read_log
from tutor_sim.store.reader import list_runs as runs
from tutor_sim.students.population import Population
from tutor_sim.tracers.model import Model
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import MasteryRule
from tutor_sim.tutors.sequencers import Sequencer

__all__ = [
    "NO_SKILL",
    "Curriculum",
    "InputError",
    "InputWarning",
    "MasteryRule",
    "Model",
    "Population",
    "ResponseLog",
    "RunResult",
    "Scenario",
    "Sequencer",
    "Status",
    "Tracer",
    "check",
    "evaluate",
    "fit",
    "load_model",
    "load_run",
    "load_scenario",
    "read_log",
    "replay",
    "run",
    "runs",
]
