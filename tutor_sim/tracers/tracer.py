"""What every tracer offers."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.errors import InputError
from tutor_sim.base.parts import Part
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster

_SURE = 1e-9
"""The least chance that is divided by. A certain tracer would give 0."""


class Outlook(NamedTuple):
    """What an attempt at a skill is expected to bring, and the BKT that would expect the same.

    Examples
    --------
    >>> tracer = ts.Bkt(prior=0.3, learn=0.2, guess=0.2, slip=0.1).start(log.curriculum, log.roster)
    >>> tracer.first_outlook.doubt.round(2).tolist()
    [[0.7, 0.7, 0.7]]
    """

    gain: Floats
    """The rise in the chance of a right answer, at some later time."""
    doubt: Floats
    """1 − belief, before the attempt."""
    learn: Floats
    """This and the next two are read off how the belief and the prediction move with an answer."""
    guess: Floats
    slip: Floats

    @classmethod
    def from_beliefs(cls, gain: Floats, doubt: Floats, right: Floats, unknown: Floats) -> Self:
        """`unknown` has a wrong and a right answer's chance, each times the doubt after it."""
        # Evidence alone leaves the expected doubt where it was, so any fall in it is learning.
        left = np.maximum(unknown[0] + unknown[1], _SURE)
        learn, guess = (1 - left / np.maximum(doubt, _SURE)).clip(0, 1), unknown[1] / left
        slip = (1 - (right - doubt * guess) / np.maximum(1 - doubt, _SURE)).clip(0, 1)
        return cls(gain, doubt, learn, guess, slip)

    @classmethod
    def of_gradual(cls, gain: Floats, score: Floats, right: Floats) -> Self:
        """Where no answer settles whether a skill is known, so that both states answer alike.

        The planner's index is then simply the gain.
        """
        return cls(gain, 1 - score, (gain / (1 - score)).clip(0, 1), right, 1 - right)


class Tracer(Part):
    """The base of tracers, which predict each answer and then learn from it.

    A subclass writes `predict`, `belief` and `observe`, and keeps what it knows of each student in
    the arrays of `initial_state`. To be fitted, it also writes `needs_fit` and `fit`.

    Fitted parameters are settings like any other, keyed by skill or item name, so a fitted tracer
    is plain data and can be started on any curriculum.

    Examples
    --------
    >>> class ShareRight(ts.Tracer):
    ...     def initial_state(self, roster):
    ...         return {"right": self.per_skill(roster, 1), "seen": self.per_skill(roster, 2)}
    ...
    ...     def belief(self, who, skill, now):
    ...         return self.state["right"][who, skill] / self.state["seen"][who, skill]
    ...
    ...     def predict(self, who, item, now):
    ...         return self.belief(who, self.curriculum.first_skill[item], now)
    ...
    ...     def observe(self, who, item, correct, now):
    ...         needs = self.curriculum.q_matrix[item]
    ...         self.state["seen"][who] += needs
    ...         self.state["right"][who] += needs & correct[:, None]
    >>> ts.check(ShareRight())
    >>> scores = ts.evaluate(log, ShareRight())
    """

    role: ClassVar[str] = "tracer"
    homes: ClassVar[tuple[str, ...]] = ("tracers", "models")
    follows_learning: ClassVar[bool] = True
    """If not, its belief may not decide mastery."""
    free_after_fit: ClassVar[tuple[str, ...]] = ()
    """The settings that the fit does not depend on, and so can be changed afterwards."""

    @property
    def needs_fit(self) -> bool:
        """Whether `fit` must come before any prediction."""
        return False

    @property
    def is_fitted(self) -> bool:
        """Whether it holds a fit. One whose parameters were all given needs none."""
        return getattr(self, "fitted", None) is not None

    def fit(self, log: ResponseLog) -> Self:
        """A copy with its parameters estimated from `log`."""
        return self

    def for_refit(self) -> Self:
        """What to fit as data arrive. Parameters that were all given were a first guess."""
        return self if self.needs_fit or self.is_fitted else type(self)()

    @abstractmethod
    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        """The chance of a right answer. Changes nothing.

        Parameters
        ----------
        who : array of int
            The students, as rows of `state`.
        item : array of int
            An item for each, as an index into `curriculum.items`.
        now : array of float
            Each student's time, in seconds.
        """

    @abstractmethod
    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """From 0 to 1, how well the skill is thought to be known. Changes nothing.

        Parameters
        ----------
        who : array of int
            The students, as rows of `state`.
        skill : array of int
            A skill for each, as an index into `curriculum.skills`.
        now : array of float
            Each student's time, in seconds.
        """

    @abstractmethod
    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        """Take in an answer. Writes only the state of `who`.

        Parameters
        ----------
        who : array of int
            The students, as rows of `state`.
        item : array of int
            An item for each, as an index into `curriculum.items`.
        correct : array of bool
            Whether each answer was right.
        now : array of float
            Each student's time, in seconds.
        """

    def observe_study(self, who: Ints, item: Ints, now: Floats) -> None:
        """Take in a study trial, which has no answer. By default it is passed over."""

    def weigh(self, who: Ints, skill: Ints, odds: Floats, now: Floats) -> None:
        """Take in uncertain evidence, which teaches nothing.

        `odds` is its likelihood if the skill is known, over its likelihood if not.
        """
        raise InputError(self.evidence_refusal)

    @property
    def evidence_refusal(self) -> str:
        """Empty if the tracer can `weigh`, for which its belief must be a chance of knowing."""
        if type(self).weigh is not Tracer.weigh:
            return ""
        able = [kind for kind, each in Tracer.kinds().items() if each.weigh is not Tracer.weigh]
        return f"the tracer {self.kind} cannot weigh explanations. These can: {', '.join(able)}"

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

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        """What one attempt now would do for a skill `then`. Changes nothing.

        `skills` and each part of the result have a row for each student. This tries both answers,
        and so copies all of the students' state for every skill. An override can spare that.
        """
        saved, (right, gain, doubt) = self.snapshot(who), np.empty((3, *skills.T.shape))
        unknown = np.empty((2, *skills.T.shape))
        for place, skill in enumerate(np.ascontiguousarray(skills.T)):
            item = self.usual_items[skill]
            right[place], gain[place] = self.predict(who, item, now), -self.predict(who, item, then)
            doubt[place] = 1 - self.belief(who, skill, now)
            for correct, chance in enumerate((1 - right[place], right[place])):
                self.observe(who, item, np.full(len(who), bool(correct)), now)
                gain[place] += chance * self.predict(who, item, then)
                unknown[correct, place] = chance * (1 - self.belief(who, skill, now))
                self.restore(who, saved)
            # A regression goes on promising gains past the ceiling that slips set.
            gain[place] = np.minimum(gain[place], 1 - self.belief(who, skill, then))
        return Outlook(*(part.T for part in Outlook.from_beliefs(gain, doubt, right, unknown)))

    @cached_property
    def first_outlook(self) -> Outlook:
        """The outlook in every skill for a student of whom nothing is known, as a single row."""
        skills, now = np.arange(len(self.curriculum.skills)), np.zeros(1)
        return self._with_newcomer().outlook(np.zeros(1, np.int64), skills[None], now, now)

    @cached_property
    def usual_items(self) -> Ints:
        """For each skill, of the items with fewest skills, the nearest to its mean difficulty."""
        curriculum, items = self.curriculum, np.arange(len(self.curriculum.items))
        right = self._with_newcomer().predict(np.zeros_like(items), items, np.zeros(len(items)))
        needs = curriculum.skill_counts
        return np.array(
            [
                pool[np.argmin(needs[pool] + abs(right[pool] - right[pool].mean()))]
                if pool.size
                else 0
                for pool in map(curriculum.pool, range(len(curriculum.skills)))
            ]
        )

    def _with_newcomer(self) -> Self:
        return self.start(self.curriculum, Roster(["newcomer"]), checked=False)

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        """The fitted parameters to show, by skill name."""
        return {}

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        """The settings of a population that behaves as this model says that students do."""
        return {"kind": "traced", "tracer": self}


AnyTracer = Annotated[SerializeAsAny[Tracer], BeforeValidator(Tracer.choose_kind)]
