"""A scenario's `[verdict]` table."""

from typing import Annotated, Literal

from pydantic import Field

from tutor_sim.base.settings import Settings

Margin = Annotated[float, Field(ge=0, le=100)]


class Criteria(Settings):
    """The two primary metrics, and the smallest difference in each that matters."""

    outcome: str = "test_score"
    """Or known, or "test:NAME" for one of the scenario's tests."""
    outcome_margin: Margin = 1.0
    """In points, out of 100."""
    effort: Literal["minutes", "attempts"] = "minutes"
    effort_margin: Margin = 2.0
    """In percent of the baseline's."""
