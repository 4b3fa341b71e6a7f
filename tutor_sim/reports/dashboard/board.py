"""How far a run has got, whether told by its chunks or read from its database."""

import time
from typing import Self

from tutor_sim.data.summary import Summary
from tutor_sim.store.reader import StoredRun

ArmName = tuple[str, str]


class Board:
    def __init__(self, title: str, students: dict[ArmName, int]) -> None:
        self.title, self.students = title, students
        self.arms: dict[ArmName, Summary | None] = dict.fromkeys(students)
        self.status = "running"
        self._numbers: dict[ArmName, int] = {}
        self.start_clock()

    @classmethod
    def of_run(cls, run: StoredRun) -> Self:
        arms = {(arm.population, arm.tutor): arm for arm in run.arms()}
        students = {name: run.setting(arm, "students") for name, arm in arms.items()}
        board = cls(f"{run.details['name']}, run {run.run}", students)
        board._numbers = {name: arm.arm for name, arm in arms.items()}
        board.catch_up(run)
        board.start_clock()
        return board

    def add(self, arm: ArmName, summary: Summary) -> None:
        earlier = self.arms[arm]
        self.arms[arm] = earlier + summary if earlier else summary
        self._updated = time.monotonic()

    def catch_up(self, run: StoredRun) -> None:
        """Read only the chunks that are new. An arm's chunks are stored in order."""
        for arm, number in self._numbers.items():
            if summary := run.summary(number, first_student=self.done(arm)):
                self.add(arm, summary)
        self.status = run.status

    def start_clock(self) -> None:
        """Speed is measured from now, on work that is still to come."""
        self._started = self._updated = time.monotonic()
        self._share_before, self._responses_before = self.share, self.responses

    def done(self, arm: ArmName) -> int:
        summary = self.arms[arm]
        return summary.students if summary else 0

    @property
    def share(self) -> float:
        return sum(map(self.done, self.arms)) / sum(self.students.values())

    @property
    def responses(self) -> int:
        return sum(summary.responses for summary in self.arms.values() if summary)

    @property
    def pace(self) -> tuple[float, float] | None:
        """Responses a second and seconds left, once there is anything to go on."""
        share, spent = self.share, self._updated - self._started
        if not (self._share_before < share < 1 and spent and self.status == "running"):
            return None
        left = spent * (1 - share) / (share - self._share_before)
        since = time.monotonic() - self._updated
        return (self.responses - self._responses_before) / spent, max(left - since, 0)
