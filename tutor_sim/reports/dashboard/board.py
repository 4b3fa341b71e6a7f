"""How far a run has got, whether told by its chunks or read from its database."""

import time
from collections.abc import Iterable
from typing import Self

from tutor_sim.data.arm import Arm, ArmKey
from tutor_sim.data.summary import Summary
from tutor_sim.store.reader import StoredRun


class Board:
    def __init__(self, title: str, arms: Iterable[Arm]) -> None:
        self.title, self.status = title, "running"
        self.arms = {arm.key: arm for arm in arms}
        self._advanced: float | None = None
        self.start_clock()

    @classmethod
    def of_run(cls, run: StoredRun) -> Self:
        board = cls(f"{run.details['name']}, run {run.run}", run.arms())
        board.catch_up(run)
        board.start_clock()
        return board

    def add(self, arm: ArmKey, summary: Summary) -> None:
        self.arms[arm].add(summary)
        self._updated = time.monotonic()

    def advance(self, share: float) -> None:
        """By a share of the work that was left at the start, which only the run itself knows.

        Unlike the arms' students, that includes their refits.
        """
        self._advanced, self._updated = (self._advanced or 0) + share, time.monotonic()

    def catch_up(self, run: StoredRun) -> None:
        """Read only the chunks that are new."""
        for arm in self.arms.values():
            if summary := run.summary(arm, first_student=arm.finished):
                self.add(arm.key, summary)
        self.status = run.status

    def start_clock(self) -> None:
        """Speed is measured from now, on work that is still to come."""
        self._started = self._updated = time.monotonic()
        self._share_before, self._responses_before = self.share, self.responses

    @property
    def summaries(self) -> list[Summary]:
        """Of the arms that have begun."""
        return [arm.summary for arm in self.arms.values() if arm.summary]

    @property
    def share(self) -> float:
        if self._advanced is not None:
            return min(self._share_before + (1 - self._share_before) * self._advanced, 1)
        arms = self.arms.values()
        return sum(arm.finished for arm in arms) / sum(arm.students for arm in arms)

    @property
    def responses(self) -> int:
        return sum(summary.responses for summary in self.summaries)

    @property
    def pace(self) -> tuple[float, float] | None:
        """Responses a second and seconds left, once there is anything to go on."""
        share, spent = self.share, self._updated - self._started
        if not (self._share_before < share < 1 and spent and self.status == "running"):
            return None
        left = spent * (1 - share) / (share - self._share_before)
        since = time.monotonic() - self._updated
        return (self.responses - self._responses_before) / spent, max(left - since, 0)
