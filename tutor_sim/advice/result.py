"""What to do about a tutor, and the folder that holds the evidence and the tutors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from tutor_sim.advice.candidates import Settings, in_words
from tutor_sim.advice.search import Goal
from tutor_sim.analysis.harm import THIRDS
from tutor_sim.analysis.power import Power
from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.verdict import BETTER, CANNOT_SAY
from tutor_sim.calibration.result import Calibration
from tutor_sim.live.prediction import Prediction
from tutor_sim.live.saved import FORMAT, SavedTutor
from tutor_sim.scenario.scenario import Scenario

CURRENT, SIMPLE, ADVISED = "current", "simple", "advised"
SWITCH, TEST_FIRST, KEEP = "switch", "test first", "keep"
REPORT_FILE = "report.html"
FILES = (REPORT_FILE, *(f"{name}.json" for name in (CURRENT, SIMPLE, ADVISED)))
"""What advice adds to a study's folder."""


@dataclass(frozen=True, repr=False)
class Advice:
    """Whether to change tutors, from `advise`. No figure here had a part in the search.

    Examples
    --------
    >>> import dataclasses
    >>> [field.name for field in dataclasses.fields(ts.Advice)][:4]
    ['goal', 'tutors', 'result', 'power']
    """

    goal: Goal
    """What the search sought."""
    tutors: dict[str, Settings]
    """The settings of `current`, `simple` and `advised`."""
    result: RunResult
    """Those three, on fresh students and fresh refits."""
    power: Power
    """The size of a real test of them."""
    calibration: Calibration
    """The populations, and their check against the log."""
    scenario: Scenario
    """Running it gives `result`."""
    scenario_text: str
    """The same, as its file has it."""

    @cached_property
    def advice(self) -> str:
        """ "switch", "test first", "keep" or "the log cannot say"."""
        rows, criteria = self.verdicts(ADVISED), self.result.criteria
        margin = criteria.outcome_margin / 100
        if CANNOT_SAY in rows["verdict"]:
            return CANNOT_SAY
        weakest = self.weakest_third(ADVISED)["difference"]
        if (rows["verdict"] == BETTER).all() and not (weakest < -margin).any():
            return SWITCH
        gains = (pl.col("effort") < -criteria.effort_margin / 100) | (pl.col("outcome") > margin)
        is_promising = rows.select((gains & (pl.col("outcome") >= -margin)).all()).item()
        return TEST_FIRST if is_promising else KEEP

    def verdicts(self, tutor: str) -> pl.DataFrame:
        """A tutor's rows of `result.verdicts`, on the populations that decide."""
        return self.result.verdicts.filter("decides", tutor=tutor)

    def weakest_third(self, tutor: str) -> pl.DataFrame:
        """Its rows of `result.harm`: the change in outcome for those who start weakest."""
        deciding = ~pl.col("population").is_in(self.result.grounds.stress_tests)
        group, outcome = THIRDS["start_score"][0], self.result.criteria.outcome
        return self.result.harm.filter(deciding, tutor=tutor, group=group, metric=outcome)

    @property
    def test_size(self) -> int | None:
        """The students in each arm of a real test of the advised tutor, if any size would do."""
        sizes = (
            self.power.non_inferiority
            if self.goal == "effort"
            else self.power.sizes.filter(metric="test_score")
        )
        needed = sizes.filter("decides", tutor=ADVISED)["students"].to_list()
        return None if None in needed else max(needed)

    def tutor_files(self) -> dict[str, str]:
        """The text of each tutor's file, ready to serve."""
        return {
            f"{name}.json": FORMAT.text(
                SavedTutor.of_scenario(self.scenario, name, None, Prediction.of(self.result, name))
            )
            for name in self.tutors
        }

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim advise --json` prints."""
        tutors = {
            name: {
                "settings": settings,
                "in_words": in_words(settings),
                "by_population": self.verdicts(name).to_dicts(),
                "weakest_third": self.weakest_third(name).to_dicts(),
            }
            for name, settings in self.tutors.items()
        }
        return {
            "advice": self.advice,
            "goal": self.goal,
            "tutors": tutors,
            "students_per_arm": self.test_size,
            "verdict": self.result.to_dict()["verdict"],
        }

    def __repr__(self) -> str:
        return f"<advice: {self.advice}, with {in_words(self.tutors[ADVISED])}>"
