"""What a log says of each item beyond its difficulty: which earlier answers bear on it."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.base.settings import Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.tracers.fitting import FittedItems, by_name
from tutor_sim.tracers.packed import Packed

REACH = 32
"""How many answers back a link is looked for."""
_MOST_LINKS = 24
"""To each item. It bounds the size of a model file."""
_LEAST_MEETINGS = 5
"""With fewer, links memorise single students. That flatters logs which list a student twice."""
_SLOPE_RIDGE, _AFTER_RIDGE, _LINK_RIDGE = 6, 2, 1.5
"""The precisions of normal priors about 0. One answer adds at most a quarter of its x²."""
TRAITS = (
    *("answers", "usual logit", "extra slope", "after a wrong answer", "after a right one"),
    *("usual step", "usual run", "opens a run", "usual logit before", "usual residual before"),
)
LINKS = ("weight", "times just before", "when that was wrong", "when that was right")


class ItemTables(NamedTuple):
    code: Ints
    """For each item of the curriculum, its row. The last row is for unseen items."""
    traits: Array
    first_link: Ints
    sources: Array
    links: Array


class ItemStatistics(Settings):
    """What is left in the residuals of a simpler model: the answers less its predictions, p.

    The effect of some x on an item's logit is one Newton step of a ridge regression, from 0:

        effect = Σ x × residual / (Σ x² × p (1 − p) + ridge),   over the answers to the item.

    For a link's weight, x is the student's residual on the earlier item.
    """

    names: list[str]
    traits: Packed
    """A row of TRAITS for each name."""
    pairs: Packed
    """For each link, in order: the later item and the earlier one."""
    links: Packed
    """A row of LINKS for each pair."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = self.pairs.shape[:1]
        shapes = self.traits.shape, self.pairs.shape, self.links.shape
        if shapes != ((len(self.names), len(TRAITS)), (*count, 2), (*count, len(LINKS))):
            raise ValueError("the tables do not match the names")
        if not self.pairs.indexes(len(self.names)):
            raise ValueError("a link is to an item that is not named")
        return self

    @classmethod
    def of(cls, log: ResponseLog, p_correct: Floats) -> Self:
        items = FittedItems.of(log, even_alone=True)
        item, size = items.code[log.item], len(items.names)
        residual, variance = log.correct - p_correct, p_correct * (1 - p_correct)

        def ratio(numerator: Floats, denominator: Floats, ridge: float) -> Floats:
            return np.bincount(item, numerator, size) / (
                np.bincount(item, denominator, size) + ridge
            )

        usual = ratio(variance * special.logit(p_correct), variance, 1e-9)
        unusual = special.logit(p_correct) - usual[item]
        step = np.arange(len(log)) - log.starts[log.student]
        after = [(step > 0) & (np.roll(log.correct, 1) == answer) for answer in (False, True)]
        answers = np.bincount(item, minlength=size)
        traits = [answers, usual, ratio(residual * unusual, variance * unusual**2, _SLOPE_RIDGE)]
        traits += [ratio(residual * rows, variance * rows, _AFTER_RIDGE) for rows in after]
        opens = (step == 0) | (np.diff(log.curriculum.first_skill[log.item], prepend=0) != 0)
        run = np.arange(len(log)) - np.flatnonzero(opens)[opens.cumsum() - 1]
        before = [np.roll(each, 1) * (step > 0) for each in (special.logit(p_correct), residual)]
        for setting in (np.log1p(step), np.log1p(run), opens, *before):
            traits.append(ratio(setting - setting.mean(), np.ones(len(log)), 1))
        order, ends = np.argsort(item, kind="stable"), answers.cumsum()
        pairs, links = _links(item, step, log.correct, residual, variance, order, ends)
        return cls(
            names=items.names,
            traits=Packed.of(np.column_stack(traits)),
            pairs=Packed.of(pairs),
            links=Packed.of(links),
        )

    def tables(self, curriculum: Curriculum) -> ItemTables:
        size = len(self.names)
        code = by_name(dict(zip(self.names, range(size), strict=True)), curriculum.items, size)
        later, earlier = self.pairs.unpack().astype(np.int32).T
        first_link = np.cumulative_sum(np.bincount(later, minlength=size + 1), include_initial=True)
        traits = np.pad(self.traits.unpack(), ((0, 1), (0, 0)))
        return ItemTables(
            code.astype(np.int64), traits, first_link, earlier.copy(), self.links.unpack()
        )


@kernel
def _links(
    item: Ints,
    step: Ints,
    correct: Bools,
    residual: Floats,
    variance: Floats,
    order: Ints,
    ends: Ints,
) -> tuple[Floats, Floats]:
    """The strongest links to each item. `order` lists rows by item, and `ends` divides it.

    Strength is the sum of its effects' squared z-scores, plus the share of meetings in which the
    earlier item came just before.
    """
    room = min(_MOST_LINKS * len(ends), REACH * len(item) // _LEAST_MEETINGS)
    pairs, links, count = np.empty((room, 2)), np.empty((room, len(LINKS))), 0
    meetings, met = np.zeros(len(ends), np.int64), np.empty(len(ends), np.int64)
    # By earlier item, three effects: of its residual, and of a wrong or right answer just before.
    numerator, denominator = np.zeros((len(ends), 3)), np.zeros((len(ends), 3))
    adjacent = np.zeros(len(ends))
    strength = np.empty(len(ends))
    for later in range(len(ends)):
        others = 0
        for place in range(ends[later - 1] if later else 0, ends[later]):
            row = order[place]
            for back in range(1, min(step[row], REACH) + 1):
                earlier = item[row - back]
                if not meetings[earlier]:
                    met[others], others = earlier, others + 1
                meetings[earlier] += 1
                numerator[earlier, 0] += residual[row - back] * residual[row]
                denominator[earlier, 0] += residual[row - back] ** 2 * variance[row]
                if back == 1:
                    adjacent[earlier] += 1
                    numerator[earlier, 1 + correct[row - 1]] += residual[row]
                    denominator[earlier, 1 + correct[row - 1]] += variance[row]
        for place in range(others):
            earlier, strength[place] = met[place], 0.0
            if meetings[earlier] >= _LEAST_MEETINGS:
                for ratio in range(3):
                    strength[place] += numerator[earlier, ratio] ** 2 / (
                        denominator[earlier, ratio] + _LINK_RIDGE
                    )
                strength[place] += adjacent[earlier] / meetings[earlier]
        for _ in range(min(_MOST_LINKS, others)):
            best = np.argmax(strength[:others])
            if strength[best] <= 0:
                break
            earlier, strength[best] = met[best], 0.0
            pairs[count, 0], pairs[count, 1], links[count, 1] = later, earlier, adjacent[earlier]
            for ratio, column in enumerate((0, 2, 3)):
                links[count, column] = numerator[earlier, ratio] / (
                    denominator[earlier, ratio] + _LINK_RIDGE
                )
            count += 1
        for place in range(others):
            earlier = met[place]
            meetings[earlier], adjacent[earlier] = 0, 0
            numerator[earlier], denominator[earlier] = 0, 0
    return pairs[:count], links[:count]
