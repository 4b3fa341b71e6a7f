"""Asking a student to explain."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Floats, Ints, cells
from tutor_sim.base.settings import Count, Positive
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action, Status
from tutor_sim.data.evidence import VERDICTS
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View


class AskWhy(Sequencer):
    """Ask for an explanation when it should reveal more, per minute, than another answer would.

    It is about the skill just practised, and is asked at most once between two answers.
    Use it in a chain.

    Examples
    --------
    >>> tutor = {"tracer": "bkt", "sequencer": [ts.AskWhy(most=1), ts.Blocked()]}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "ask-why"
    why: ClassVar[str] = "an explanation tells most"

    answer_seconds: Positive = 20.0
    """How long the tutor expects an answer to take."""
    explanation_seconds: Positive = 45.0
    """And an explanation."""
    most: Count = 3
    """Per skill. Students soon repeat themselves, which a tracer takes for fresh evidence."""

    @property
    def needs_tracer(self) -> bool:
        return True

    @property
    def needs_explanations(self) -> bool:
        return True

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        last = view.last_skill[who]
        skill, fresh = last.clip(min=0), view.explained_at[who] < view.steps[who]
        is_open = cells(view.status, who, skill) == Status.OPEN.value
        room = cells(view.explanations, who, skill) < self.most
        rows = np.flatnonzero((last != NO_SKILL) & fresh & is_open & room)
        asked = np.full_like(who, NO_SKILL)
        if rows.size:
            outlook = view.tracer.outlook(who[rows], skill[rows, None], now[rows], now[rows])
            doubt, guess, slip = outlook.doubt[:, 0], outlook.guess[:, 0], outlook.slip[:, 0]
            answer = information(doubt, [(1 - slip, guess), (slip, 1 - guess)])
            explanation = information(doubt, map(view.explaining.likelihoods, VERDICTS))
            pays = explanation / self.explanation_seconds > answer / self.answer_seconds
            asked[rows[pays]] = skill[rows[pays]]
        return Choices.of(Action.EXPLAIN, asked, self.curriculum.pool_item(skill, skill * 0))


def information(doubt: Floats, likelihoods: Iterable[tuple[Any, Any]]) -> Floats:
    """In nats, what an observation says of knowing, from each outcome's chance either way."""
    total = np.zeros_like(doubt)
    for if_known, if_unknown in likelihoods:
        either_way = (1 - doubt) * if_known + doubt * if_unknown
        total += special.entr(either_way)
        total -= (1 - doubt) * special.entr(if_known) + doubt * special.entr(if_unknown)
    return total
