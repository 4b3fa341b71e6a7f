"""Putting a tutor in an app."""

from pathlib import Path
from typing import Self

from tutor_sim.api.experiments import ScenarioSource, load_scenario
from tutor_sim.live.prediction import Prediction
from tutor_sim.live.saved import SavedTutor
from tutor_sim.live.tutor import Choice, LiveTutor

__all__ = ["Choice", "Prediction", "Tutor"]


class Tutor(LiveTutor):
    __doc__ = LiveTutor.__doc__

    @classmethod
    def from_scenario(
        cls,
        scenario: ScenarioSource,
        name: str,
        *,
        population: str | None = None,
        prediction: Prediction | None = None,
        log: str | Path | None = None,
    ) -> Self:
        """One of a scenario's tutors, with no run. A real test's report shows its `prediction`."""
        saved = SavedTutor.of_scenario(load_scenario(scenario), name, population, prediction)
        return cls(saved, log)
