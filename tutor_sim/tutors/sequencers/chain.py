"""Several sequencers as one."""

from dataclasses import replace
from itertools import accumulate
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.data.events import Action
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View


def _one_or_several(data: Any, info: ValidationInfo) -> Sequencer:
    is_chain = isinstance(data, list | tuple)
    return Sequencer.choose_kind({"kind": "chain", "of": data} if is_chain else data, info)


AnySequencer = Annotated[SerializeAsAny[Sequencer], BeforeValidator(_one_or_several)]


class Chain(Sequencer):
    """The first of several sequencers that has something to do. A plain list means this.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": ts.Chain(of=[ts.Leitner(), ts.Interleaved()])}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "chain"

    of: list[AnySequencer] = Field(min_length=1)
    """In order of priority."""

    @property
    def needs_tracer(self) -> bool:
        return any(each.needs_tracer for each in self.of)

    @property
    def needs_teacher(self) -> bool:
        return any(each.needs_teacher for each in self.of)

    @property
    def needs_explanations(self) -> bool:
        return any(each.needs_explanations for each in self.of)

    @property
    def reasons(self) -> list[str]:
        return [reason for each in self.of for reason in each.reasons]

    def prepare(self) -> None:
        self._offsets = [0, *accumulate(len(each.reasons) for each in self.of[:-1])]

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        choices = self.of[0].choose(view, who, now)
        for sequencer, offset in zip(self.of[1:], self._offsets[1:], strict=True):
            rows = (choices.action <= Action.WAIT.value).nonzero()[0]
            if not rows.size:
                break
            later = sequencer.choose(view, who.take(rows), now.take(rows))
            # One that is waiting outlasts a later one that is done.
            action = np.maximum(later.action, choices.action[rows])
            choices[rows] = replace(later, action=action, reason=later.reason + offset)
        return choices

    def observe(
        self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats
    ) -> Bools | None:
        known = None
        for sequencer, offset in zip(self.of, self._offsets, strict=True):
            own = replace(choices, reason=choices.reason - offset)
            if (found := sequencer.observe(view, who, own, correct, now)) is not None:
                known = found if known is None else known | found
        return known
