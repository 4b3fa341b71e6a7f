"""Deep Knowledge Tracing. A trained network runs on NumPy alone."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Count, Settings, invalid
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.dkt.fit import lstm, shapes, train
from tutor_sim.tracers.fitting import SUREST_LOGIT, FittedItems, by_name
from tutor_sim.tracers.packed import Packed
from tutor_sim.tracers.predictor import Predictor

_LEAST_ANSWERS = 30
"""For an item to get a token. With fewer, its weights would be mostly noise."""
_MOST_ITEMS = _MOST_SKILLS = 4000
"""Each step of training updates every token's weights, so this bounds its cost."""


class DktFit(Settings):
    """The network's tokens are one that every answer has, then the skills, then the items."""

    skills: list[str]
    items: list[str]
    weights: dict[str, Packed]


class Dkt(Predictor):
    """Deep Knowledge Tracing: an LSTM reads each answer and predicts the next (Piech et al.).

    It sees an item's skills, and the item itself if that had 30 answers in training. Belief is
    how far P(correct) on a typical item has come from a guess to an expert's accuracy.

    Examples
    --------
    >>> ts.fit(log, ts.Dkt(units=8, epochs=1))
    <dkt model of 3,000 responses>
    """

    kind: ClassVar[str] = "dkt"

    units: Annotated[int, Field(ge=1, le=1024)] = 64
    """The size of the LSTM."""
    epochs: Count = 100
    """The most passes over the log. Training stops sooner when held-out students stop gaining."""
    fitted: DktFit | None = None

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        if (fitted := self.fitted) is not None:
            found = {name: table.shape for name, table in fitted.weights.items()}
            if found != shapes(1 + len(fitted.skills) + len(fitted.items), self.units):
                raise invalid(
                    [(("fitted",), "the weights do not match the skills, items and units")]
                )
        return self

    def estimate(self, log: ResponseLog) -> DktFit:
        curriculum, fitted_items = log.curriculum, FittedItems.of(log)
        answers = log.item_counts.astype(np.float64)
        by_item = fitted_items.gather(answers)
        commonest = np.argsort(-by_item, kind="stable")[:_MOST_ITEMS]
        items = [fitted_items.names[item] for item in commonest if by_item[item] >= _LEAST_ANSWERS]
        by_skill = curriculum.skill_sums(answers)
        commonest = np.sort(np.argsort(-by_skill, kind="stable")[:_MOST_SKILLS])
        skills = [curriculum.skills[skill] for skill in commonest if by_skill[skill]]
        count = 1 + len(skills) + len(items)
        weights = train(log, *_tokens(curriculum, skills, items), count, self.units, self.epochs)
        packed = {name: Packed.of(table) for name, table in weights.items()}
        return DktFit(skills=skills, items=items, weights=packed)

    def prepare(self) -> None:
        super().prepare()
        assert self.fitted
        self.tokens, self.shares = _tokens(self.curriculum, self.fitted.skills, self.fitted.items)
        self.weights = {name: table.unpack() for name, table in self.fitted.weights.items()}

    def initial_state(self, roster: Roster) -> State:
        return {
            name: np.zeros((len(roster), self.units), np.float32) for name in ("output", "cell")
        }

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        asked = _blend(self.weights["readout"], self.tokens[item], self.shares[item])
        logit = np.sum(self.state["output"][who] * asked[:, :-1], axis=1) + asked[:, -1]
        p_correct: Floats = special.expit(
            logit.astype(np.float64).clip(-SUREST_LOGIT, SUREST_LOGIT)
        )
        return p_correct

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        output, cell, answers = self.state["output"], self.state["cell"], self.weights["answers"]
        rows = 2 * self.tokens[item] + correct[:, None]
        seen = _blend(answers.reshape(2 * len(answers), -1), rows, self.shares[item])
        gates = _gates(self.weights["gates"], np.hstack([seen, output[who]]))
        output[who], cell[who] = lstm(np, gates, cell[who])


def _tokens(curriculum: Curriculum, skills: list[str], items: list[str]) -> tuple[Ints, Array]:
    """For each item, its tokens and how much each counts. What the fit never saw counts for 0."""
    of_skill = by_name({name: 1 + at for at, name in enumerate(skills)}, curriculum.skills)
    of_item = by_name(
        {name: 1 + len(skills) + at for at, name in enumerate(items)}, curriculum.items
    )
    tags = np.append(of_skill, 0)[curriculum.skill_table]
    shares = [np.ones(len(tags)), of_item > 0, (tags > 0) / curriculum.skill_counts[:, None]]
    tokens = np.column_stack([np.zeros(len(tags)), of_item, tags])
    return tokens.astype(np.int64), np.column_stack(shares).astype(np.float32)


# BLAS would round differently at each width of wave.
@kernel
def _blend(table: Array, rows: Ints, shares: Array) -> Array:
    """Weighted sums of a table's rows."""
    sums = np.zeros((len(rows), table.shape[1]), np.float32)
    for student in range(len(rows)):
        for slot in range(rows.shape[1]):
            row, share = rows[student, slot], shares[student, slot]
            for column in range(table.shape[1]):
                sums[student, column] += share * table[row, column]
    return sums


@kernel
def _gates(weights: Array, inputs: Array) -> Array:
    """`inputs @ weights`, plus the biases. Four inputs share each pass over a student's sums."""
    sums, count = np.empty((len(inputs), weights.shape[1]), np.float32), inputs.shape[1]
    for student in range(len(inputs)):
        for gate in range(weights.shape[1]):
            sums[student, gate] = weights[count, gate]
        for at in range(count % 4):
            for gate in range(weights.shape[1]):
                sums[student, gate] += inputs[student, at] * weights[at, gate]
        for at in range(count % 4, count, 4):
            a, b, c, d = inputs[student, at : at + 4]
            for gate in range(weights.shape[1]):
                first = a * weights[at, gate] + b * weights[at + 1, gate]
                sums[student, gate] += first + c * weights[at + 2, gate] + d * weights[at + 3, gate]
    return sums
