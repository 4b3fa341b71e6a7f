"""What a written explanation says about a student, in a form that a tracer can take."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.settings import Probability, Settings

Verdict = Literal["right", "wrong", "silent"]
"""How an explanation treats one skill."""
VERDICTS: tuple[Verdict, ...] = ("right", "wrong", "silent")
WRONG, NOT_UNDERSTOOD = VERDICTS.index("wrong"), len(VERDICTS)
"""A simulated explanation is read as a place in VERDICTS, or not at all."""


class Likelihoods(NamedTuple):
    """The probability of what was read, if the skill is known and if it is not."""

    known: float
    unknown: float

    @property
    def odds(self) -> float:
        """What this multiplies the odds of knowing by. No reading is allowed to be proof."""
        return max(self.known, 1e-9) / max(self.unknown, 1e-9)


@dataclass(frozen=True)
class Evidence:
    """What a written explanation shows of a student, from `Explainer.evidence`.

    Examples
    --------
    >>> evidence = ts.load_explainer("pumpkin").evidence("pumpkin", "It lands behind me")
    >>> min(each.odds for each in evidence.skills.values()) < 1
    True
    """

    skills: Mapping[str, Likelihoods]
    """By skill, the text's likelihood if it is `known` and if `unknown`, and the ratio, `odds`."""
    misconceptions: tuple[str, ...] = ()
    """The names of those that the text shows."""


class Habits(Settings):
    """How often an explanation is right about a skill, and wrong. Otherwise it is silent."""

    right: Probability
    wrong: Probability

    @model_validator(mode="after")
    def _leave_room_for_silence(self) -> Self:
        if self.right + self.wrong > 1:
            raise ValueError("right and wrong must add up to at most 1")
        return self

    def chance(self, verdict: Verdict) -> float:
        silent = max(1 - self.right - self.wrong, 0.0)
        return {"right": self.right, "wrong": self.wrong, "silent": silent}[verdict]


class Explaining(Settings):
    """How knowing a skill shows in an explanation, and how well that is read."""

    known: Habits = Field(default_factory=lambda: Habits(right=0.65, wrong=0.05))
    unknown: Habits = Field(default_factory=lambda: Habits(right=0.15, wrong=0.45))
    error: Annotated[float, Field(ge=0, le=2 / 3)] = 0.25
    """How often a verdict is misread, as either of the other two. At 2/3 it says nothing."""

    def likelihoods(self, read: Verdict) -> Likelihoods:
        chances = self.known.chance(read), self.unknown.chance(read)
        return Likelihoods(*(p * (1 - self.error) + (1 - p) * self.error / 2 for p in chances))

    def odds(self) -> Floats:
        """The odds of each reading. Text that is not understood is no evidence."""
        return np.array([*(self.likelihoods(verdict).odds for verdict in VERDICTS), 1.0])
