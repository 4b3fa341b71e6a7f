"""What a calibration found, and the folder that holds it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tutor_sim._utils.files import as_path
from tutor_sim.analysis.verdict import listed
from tutor_sim.calibration.current import name_of
from tutor_sim.calibration.fidelity import CLOSE, UNLIKE
from tutor_sim.calibration.folder import write_study
from tutor_sim.calibration.scenario_text import REFITS_FILE, scenario_text, usual_tutors
from tutor_sim.calibration.timing import ASSUMED_SECONDS
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.models.student_model import StudentModel
from tutor_sim.scenario.grounds import Support
from tutor_sim.scenario.refits import Refits
from tutor_sim.tracers.model_file import FORMAT, Model
from tutor_sim.tutors.mastery import MasteryRule

_LEAST_LIMIT = 5
"""Room for three in a row, however short the log's practice."""


@dataclass(frozen=True, repr=False)
class Calibration:
    """Populations that were fitted to a log, and how well they resemble it, from `calibrate`.

    Examples
    --------
    >>> calibration = ts.calibrate(log, models="growth", resamples=10)
    >>> calibration.fidelity.columns[:3]
    ['population', 'measure', 'real']
    """

    course: Curriculum
    """The skills and items that are simulated."""
    assigned: list[float]
    """For each skill, the chance that a simulated student is set it."""
    current: MasteryRule
    """The baseline's rule."""
    longest: int
    """The most attempts that any of the log's students made on a skill."""
    models: dict[str, Model]
    """The tutors' tracers, by kind."""
    populations: dict[str, dict[str, Any]]
    """Each one's settings, by name. The closest to the log comes first."""
    refits: dict[str, list[dict[str, Any]]]
    """Their settings again, for each resample of the log's students. A rejected one has none."""
    student_models: dict[str, StudentModel]
    """The fitted model behind each."""
    support: Support
    """How far the log reaches, and which populations it rejects."""
    schedule: dict[str, float] | None
    """The median student's sessions, if they had several."""
    fidelity: pl.DataFrame
    """A row per population and measure: held-out students' figure, and simulated students'."""
    curves: pl.DataFrame
    """A row per population and attempt: real and simulated accuracy, and the real answers."""
    log_loss: dict[str, float]
    """Of each population's model, on held-out students. The closest has the least."""
    notes: list[str]
    """What the course is."""

    @property
    def best(self) -> str:
        """The population that is closest to the log."""
        return next(iter(self.populations))

    @property
    def planning_models(self) -> list[str]:
        """The kinds in `models` that suit the planner: the rivals' mixture, and the closest."""
        kinds = "mixture", self.student_models[self.best].kind
        return [kind for kind in kinds if kind in self.models] or ["ability-bkt"]

    @property
    def minutes_assumed(self) -> bool:
        """Whether the log lacks the times that answers took."""
        return "seconds" not in self.populations[self.best]

    @property
    def findings(self) -> list[str]:
        """A sentence on each population."""
        return [_finding(rows) for rows in self.fidelity.partition_by("population")]

    @property
    def caveats(self) -> list[str]:
        """What should be said beside any verdict that rests on this calibration."""
        allowed = self.fidelity.filter(~pl.col("population").is_in(self.support.rejected))
        misses = allowed.filter(status=UNLIKE).partition_by("population")
        baseline = [note for note in self.notes if note.startswith("The baseline")]
        return [self.notes[0], *baseline, *map(_finding, misses), *self.assumptions]

    @property
    def limit(self) -> int:
        """The attempts on a skill after which the calibrated tutors leave it."""
        return max(self.support.attempts or 0, _LEAST_LIMIT)

    @property
    def assumptions(self) -> list[str]:
        """What had to be assumed, since the log does not show it."""
        assumed = (
            "minutes is assumed: the log does not time its answers, so a typical one takes "
            f"{ASSUMED_SECONDS:g} seconds."
        )
        return [assumed] * self.minutes_assumed

    def save(self, folder: str | Path) -> Path:
        """Write the scenario and the files that it names. Gives the scenario's path."""
        name = as_path(folder).resolve().name
        return write_study(folder, scenario_text(name, self, usual_tutors(self)), self.files())

    def files(self) -> dict[str, str]:
        """The text of each file that its scenario may name."""
        refits = {
            name: Refits.between(settings, self.refits[name]).model_dump()
            for name, settings in self.populations.items()
            if self.refits[name]
        }
        models = {f"{kind}.json": FORMAT.text(model) for kind, model in self.models.items()}
        return models | {REFITS_FILE: json.dumps(refits)}

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim calibrate --json` prints."""
        return {
            "skills": list(self.course.skills),
            "populations": list(self.populations),
            "best": self.best,
            "minutes_assumed": self.minutes_assumed,
            "schedule": self.schedule,
            "notes": self.notes,
            "findings": self.findings,
            "current": name_of(self.current),
            "support": self.support.model_dump(exclude={"caveats"}),
            "log_loss": self.log_loss,
            "fidelity": self.fidelity.to_dicts(),
            "curves": self.curves.to_dicts(),
        }

    def __repr__(self) -> str:
        return "\n".join([*self.notes, *self.findings])


def _finding(rows: pl.DataFrame) -> str:
    population, doubtful = rows["population"][0], rows.filter(pl.col("status") != CLOSE)
    if unlike := doubtful.filter(status=UNLIKE)["measure"].to_list():
        return f"{population} does not resemble the log in {_named(unlike)}."
    if len(doubtful):
        names = _named(doubtful["measure"].to_list())
        return f"{population} may not resemble the log in {names}: too few students to tell."
    return f"{population} resembles the log on every measure."


def _named(measures: list[str]) -> str:
    kinds = {"accuracy at ": "the learning curve", " later": "accuracy by gap"}
    names = (next((kinds[key] for key in kinds if key in name), name) for name in measures)
    return listed(list(dict.fromkeys(names)))
