"""What every tracer offers."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from tutor_sim.core.arrays import Bools, Floats, Ints
from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.parts import Part


class Tracer(Part):
    """Predicts each answer, then learns from it.

    Fitted parameters are settings like any other, keyed by skill or item name, so a fitted tracer
    is plain data and can be started on any curriculum. `now` is in seconds.
    """

    role: ClassVar[str] = "tracer"

    @property
    def needs_fit(self) -> bool:
        return False

    def fit(self, log: ResponseLog) -> Self:
        """A copy with its parameters estimated from `log`."""
        return self

    def for_refit(self) -> Self:
        """What to fit as data arrive. Parameters that were all given were a first guess."""
        return self if self.needs_fit or getattr(self, "fitted", None) else type(self)()

    @abstractmethod
    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        """The chance of a right answer. Changes nothing."""

    @abstractmethod
    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """From 0 to 1, how well the skill is thought to be known. Changes nothing."""

    @abstractmethod
    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        """Take in an answer. Writes only the state of `who`."""

    def beliefs(self, who: Ints, now: Floats) -> Floats:
        """A row of beliefs in every skill for each student."""
        skills = range(len(self.curriculum.skills))
        return np.column_stack([self.belief(who, np.full_like(who, each), now) for each in skills])

    def belief_after(
        self, who: Ints, skill: Ints, item: Ints, correct: Bools, now: Floats
    ) -> Floats:
        """What the belief would be after this answer. Changes nothing."""
        with self.supposing(who, item, correct, now):
            return self.belief(who, skill, now)

    @contextmanager
    def supposing(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> Iterator[None]:
        """Act as if this answer had been given, until the block ends."""
        saved = self.snapshot(who)
        self.observe(who, item, correct, now)
        try:
            yield
        finally:
            self.restore(who, saved)

    def information(self, who: Ints, items: Ints, now: Floats) -> Floats:
        """A row for each student: how much an answer to each of `items` would reveal."""
        p = np.column_stack([self.predict(who, np.full_like(who, item), now) for item in items])
        return p * (1 - p)

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        """The fitted parameters worth showing, by skill name."""
        return {}

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        """The settings of a population that behaves as this model says that students do."""
        return {"kind": "traced", "tracer": self}


AnyTracer = Annotated[SerializeAsAny[Tracer], BeforeValidator(Tracer.choose_kind)]
