"""The built-in tracers."""

from tutor_sim.models.all_or_none.presets import AbilityBkt, MemoryBkt
from tutor_sim.models.gradual.growth import Growth
from tutor_sim.models.gradual.recall import Recall
from tutor_sim.models.mixture import Mixture
from tutor_sim.models.multiscale.model import Multiscale
from tutor_sim.tracers.baselines import AlwaysCorrect, Average, Bernoulli, LearningCurve
from tutor_sim.tracers.bkt.clustered import ClusteredBkt
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.boosted.tracer import Boosted
from tutor_sim.tracers.dkt.tracer import Dkt
from tutor_sim.tracers.elo import Elo
from tutor_sim.tracers.irt.tracer import Irt
from tutor_sim.tracers.lkt.tracer import Afm, BestLr, Das3h, Lkt, Pfa

__all__ = [
    "AbilityBkt",
    "Afm",
    "AlwaysCorrect",
    "Average",
    "Bernoulli",
    "BestLr",
    "Bkt",
    "Boosted",
    "ClusteredBkt",
    "Das3h",
    "Dkt",
    "Elo",
    "Growth",
    "Irt",
    "LearningCurve",
    "Lkt",
    "MemoryBkt",
    "Mixture",
    "Multiscale",
    "Pfa",
    "Recall",
]
