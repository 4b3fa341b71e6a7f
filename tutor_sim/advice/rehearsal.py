"""Compiling the search's kernels while the calibration gets on with its own."""

from tutor_sim.calibration.rivals import student_models
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.mixture import Mixture
from tutor_sim.students.multiscale import MultiscaleStudents
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.sequencers.planner import Planner
from tutor_sim.tutors.tutor import BatchTutor


def rehearse() -> None:
    """Two students meet the costliest tutor. Otherwise, on a machine's first run, every worker
    would reach those kernels at the same moment, and each would compile them all."""
    models: list[Tracer] = [
        model.with_estimates(
            Estimates.of([], {}, {name: each.usual for name, each in model.priors.items()}, {})
        )
        for model in student_models(()).values()
    ]
    course = Curriculum.uniform("ab", items_per_skill=1)
    tutor = BatchTutor(tracer=Mixture(of=models), sequencer=Planner(), max_attempts=2)
    simulate(World(course, MultiscaleStudents(), tutor), range(2))
