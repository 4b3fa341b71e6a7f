"""The error in a calibrated population: its refits, each to a resample of the log's students."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from pydantic import Field, ValidationInfo

from tutor_sim._utils.arrays import Ints
from tutor_sim.base.documents import read_json
from tutor_sim.base.settings import Reading, Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.engine.world import World
from tutor_sim.scenario.grounds import Support
from tutor_sim.students.population import Population

FEWEST_RESAMPLES, MOST_RESAMPLES = 10, 1000
_STUDENTS_PER_REFIT = 200
"""Fixed, so that the fit's part of an interval is the same however many students a run has."""


class Refits(Settings):
    estimate: dict[str, Any]
    """The population's settings, as they were fitted to the whole log."""
    refits: list[dict[str, Any]] = Field(min_length=FEWEST_RESAMPLES, max_length=MOST_RESAMPLES)
    """Each has only the settings in which it differs."""

    @classmethod
    def between(cls, estimate: dict[str, Any], refits: list[dict[str, Any]]) -> Self:
        return cls(estimate=estimate, refits=[_changes(estimate, refit) for refit in refits])

    def of(self, population: Population, name: str) -> list[Population]:
        """A setting that the user has changed is theirs, and stays as they gave it."""
        settings = population.model_dump(mode="json", exclude_none=True)
        fitted = {key: value for key, value in self.estimate.items() if settings.get(key) == value}
        return [
            type(population).read(
                dict(population)
                | {key: _changed(fitted[key], refit[key]) for key in fitted.keys() & refit.keys()},
                f"a refit of {name}",
                Reading(folder=None),
            )
            for refit in self.refits
        ]


def _changes(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {key: _changes(old.get(key), new[key]) for key in new if old.get(key) != new[key]}


def _changed(old: Any, changes: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(changes, dict)):
        return changes
    return old | {key: _changed(old.get(key), changes[key]) for key in changes}


class Calibrated(Support):
    populations: dict[str, Refits] = {}


def with_refits(data: Any, info: ValidationInfo) -> Any:
    """In a `[calibration]` table, `file` stands for the `populations` that it holds."""
    if not (isinstance(data, Mapping) and "file" in data):
        return data
    populations = read_json(Reading.of(info).path(data["file"]), "a file of refits")
    return {key: data[key] for key in data if key != "file"} | {"populations": populations}


def resampled_world(
    world: World,
    refits: list[Population],
    students: int = _STUDENTS_PER_REFIT,
    same_students: bool = True,
) -> tuple[World, int]:
    """A world in which each refit has a block of students, and how many are in a block."""
    block = math.ceil(students / world.cohort) * world.cohort
    population = cast(Population, _InBlocks(refits, block, same_students))
    return replace(world, population=population), block


@dataclass(frozen=True)
class _Repeated(Roster):
    refit: Ints | None = None


@dataclass(frozen=True)
class _InBlocks:
    """What the engine asks of a population before it starts.

    Refits differ only in what is kept for each student, so their states can be stacked and all
    simulated in the same waves, which is many times as fast as one after another.
    """

    refits: list[Population]
    block: int
    same_students: bool
    """If so, blocks differ only through their refits. If not, there are more kinds of student."""

    def bytes_per_item_met(self) -> int:
        return self.refits[0].bytes_per_item_met()

    def with_groups(self, roster: Roster) -> Roster:
        refit, number = np.divmod(np.array(roster.names, np.int64), self.block)
        names = list(map(str, number.tolist())) if self.same_students else roster.names
        repeated = _Repeated(names, None, roster.seed, refit)
        return self.refits[0].with_groups(repeated)

    def start(self, curriculum: Curriculum, roster: _Repeated, *, checked: bool) -> Population:
        assert roster.refit is not None
        blocks = [
            self.refits[refit].start(
                curriculum, roster.select(np.flatnonzero(roster.refit == refit)), checked=checked
            )
            for refit in np.unique(roster.refit).tolist()
        ]
        whole = self.refits[0].start(curriculum, roster.select(np.arange(1)), checked=checked)
        whole.state = {
            name: np.concatenate([block.state[name] for block in blocks]) for name in whole.state
        }
        return whole
