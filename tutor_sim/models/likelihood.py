"""The likelihood of a log under a student model, with ability integrated out.

For student s, with a share π_l of students at level l of ability,

    L_s = Σ_l π_l Π_t P(answer t | earlier answers, level l)

A model gives the P(correct) of every answer at every level (`forward`). This file turns those into
log L_s, and into its gradient in each P(correct). The model then carries that gradient back to its
traits (`backward`). That is reverse-mode differentiation, so a gradient costs about two passes.
A name such as `by_traits` is the gradient in the traits. The kernels work on all levels at once, as
`_utils/lanes.py` explains.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim._utils.lanes import aligned, lanes, total
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.models.forgetting import retention_in_log
from tutor_sim.models.step import LEAST_WEIGHT, attempts_of

_CACHED_ANSWERS = 2048
"""So many, with their tapes, stay in the processor's cache between the two passes."""
_UNSCALED_ANSWERS = 16
"""A product of no more chances than these cannot underflow."""
NO_FORGETTING = np.empty(0)


class Block(NamedTuple):
    """The answers of some students. An answer is an *attempt* at each of its item's skills.

    Study trials are among them, but add nothing to the likelihood.
    """

    first_answer: Ints
    """For each student, and then the end."""
    item: Array
    correct: Bools
    studied: Bools
    time: Floats
    """Empty if the log has no times."""
    first_attempt: Array
    """For each answer, and then the end."""
    skill: Array
    """Of each attempt."""
    previous: Array
    """For each attempt, the student's last one at the same skill, or −1."""
    gap: Floats
    """The seconds since that, or empty."""


class Tables(NamedTuple):
    """A model's parameters, as `forward` and `backward` take them."""

    traits: Floats
    """Skill sets × traits × levels. The first sets are the single skills."""
    skill_set: Ints
    """For each item."""
    difficulty: Floats
    ease: Floats
    """e^−difficulty."""
    levels: tuple[float, ...]
    """Of ability. Being a tuple, it fixes their number when a kernel is compiled."""


class Gradient(NamedTuple):
    """Of the log-likelihood. `backward` adds to the first, and fills in the others."""

    traits: Floats
    difficulty: Floats
    """For each answer of the block."""
    retention: Floats
    """For each attempt."""


class Likelihood(NamedTuple):
    """`retention` is by attempt, or empty if nothing is forgotten. A tape is whatever is needed."""

    forward: Callable[[Any, Tables, Floats], tuple[Floats, Any]]
    """(block, tables, retention) → answers × levels of P(correct), and a tape."""
    backward: Callable[[Any, Tables, Floats, Any, Floats, Gradient], None]
    """(block, tables, retention, tape, the gradient in P(correct), the gradient to fill in)."""
    exponentiated: tuple[str, ...] = ()
    """Traits x that it is given as e^x, sparing an exponential at each answer. Its gradient is
    still in x."""
    block_size: int = _CACHED_ANSWERS
    arrange: Callable[[Block], Any] = lambda block: block
    """Turns a block, once, into whatever the two passes take in its place."""


class SkillSets(NamedTuple):
    """Each skill alone, and then each set of several that some item needs."""

    of_item: Ints
    several: Curriculum | None
    """With an item for each set of several."""

    @classmethod
    def of(cls, curriculum: Curriculum) -> SkillSets:
        of_item, joint = curriculum.first_skill.copy(), np.flatnonzero(curriculum.skill_counts > 1)
        if not joint.size:
            return cls(of_item, None)
        firsts, place = np.unique(curriculum.first_with_same_skills[joint], return_inverse=True)
        of_item[joint] = len(curriculum.skills) + place
        sets = tuple(curriculum.item_skills[item] for item in firsts.tolist())
        names = tuple(map(str, sets))
        return cls(of_item, Curriculum(skills=curriculum.skills, items=names, item_skills=sets))

    def tables(
        self,
        traits: dict[str, Floats],
        difficulty: Floats,
        exponentiated: Sequence[str],
        levels: Floats,
    ) -> Tables:
        """A set has the mean of its skills' traits."""
        table = np.stack(list(traits.values()), axis=1)
        if self.several:
            answer, skill = attempts_of(self.several, np.arange(len(self.several.items)))
            sums = np.add.reduceat(table[skill], np.flatnonzero(np.diff(answer, prepend=-1)))
            table = np.concatenate([table, sums / self.several.skill_counts[:, None, None]])
        which = np.isin(list(traits), exponentiated)
        table[:, which] = np.exp(table[:, which])
        in_lanes = aligned(table.shape)
        in_lanes[:] = table
        return Tables(
            in_lanes, self.of_item, difficulty, np.exp(-difficulty), tuple(levels.tolist())
        )

    def to_skills(self, gradient: Floats) -> Floats:
        """From a gradient in the sets' traits to one in the skills'."""
        if not self.several:
            return gradient
        by_skill, by_set = np.split(gradient, [len(self.several.skills)])
        answer, skill = attempts_of(self.several, np.arange(len(by_set)))
        np.add.at(by_skill, skill, (by_set / self.several.skill_counts[:, None, None])[answer])
        return by_skill


def blocks_of(log: ResponseLog, size: int) -> Iterator[Block]:
    """Whole students, with about `size` answers at a time."""
    log, studied = log.trials
    cuts = np.unique([*log.starts.searchsorted(range(0, len(log), size)), 0, len(log.roster)])
    last_attempt = np.empty(len(log.curriculum.skills), np.int64)
    for first, end in pairwise(cuts.tolist()):
        starts, rows = log.starts[first : end + 1], slice(log.starts[first], log.starts[end])
        answer, skill = attempts_of(log.curriculum, log.item[rows])
        first_attempt = answer.searchsorted(np.arange(rows.stop - rows.start + 1))
        previous = _previous_attempts(skill, first_attempt[starts - starts[0]], last_attempt)
        time = np.empty(0) if log.shown is None else log.shown[rows]
        yield Block(
            first_answer=starts - starts[0],
            item=log.item[rows],
            correct=log.correct[rows] | studied[rows],
            studied=studied[rows],
            time=time,
            first_attempt=first_attempt.astype(np.int32),
            skill=skill.astype(np.int32),
            previous=previous.astype(np.int32),
            gap=time[answer] - time[answer][previous] if len(time) else time,
        )


@kernel
def _previous_attempts(skill: Ints, starts: Ints, last: Ints) -> Ints:
    previous = np.empty(len(skill), np.int64)
    for student in range(len(starts) - 1):
        for attempt in range(starts[student], starts[student + 1]):
            last[skill[attempt]] = -1
        for attempt in range(starts[student], starts[student + 1]):
            previous[attempt], last[skill[attempt]] = last[skill[attempt]], attempt
    return previous


class Marginal(NamedTuple):
    """Each student's log L, and the gradient of Σ_students weight × log L."""

    log_likelihoods: Floats
    posterior: Floats
    """Students × levels: the chance of each level, given all their answers."""
    by_traits: Floats
    by_difficulty: Floats
    """For each answer."""
    by_forgetting: Floats
    """In the first half-life and in spacing."""

    @classmethod
    def of(
        cls,
        likelihood: Likelihood,
        blocks: list[tuple[Block, Any]],
        tables: Tables,
        forgetting: tuple[float, float, bool] | None,
        shares: Floats,
        weights: Floats,
        held: Floats | None,
    ) -> Self:
        """`forgetting` has the last arguments of `retention_in_log`.

        If a posterior is `held`, the gradient weighs the levels by that, and not by the new one.
        """
        log_likelihoods, posterior = np.zeros(len(weights)), np.empty((len(weights), len(shares)))
        by_traits, by_difficulty, by_forgetting = aligned(tables.traits.shape), [], np.zeros(2)
        by_traits[:], students = 0, slice(0, 0)
        counted = posterior if held is None else held
        for block, arranged in blocks:
            students = slice(students.stop, students.stop + len(block.first_answer) - 1)
            retention = NO_FORGETTING
            if forgetting and len(block.gap):
                retention, slopes = retention_in_log(block.previous, block.gap, *forgetting)
            p_correct, tape = likelihood.forward(arranged, tables, retention)
            by_p_correct = aligned(p_correct.shape)
            own = _Students(
                weights[students], log_likelihoods[students], posterior[students], counted[students]
            )
            _integrate(block, p_correct, shares[None], tables.levels, own, by_p_correct)
            gradient = Gradient(by_traits, np.empty(len(block.item)), np.empty(len(block.skill)))
            likelihood.backward(arranged, tables, retention, tape, by_p_correct, gradient)
            by_difficulty.append(gradient.difficulty)
            if len(retention):
                by_forgetting += gradient.retention @ slopes
        by_answer = np.concatenate(by_difficulty)
        return cls(log_likelihoods, posterior, by_traits, by_answer, by_forgetting)


class _Students(NamedTuple):
    weight: Floats
    log_likelihood: Floats
    posterior: Floats
    counted: Floats
    """What weighs each level in the gradient. By Fisher's identity, that is the posterior."""


@kernel
def _integrate(
    block: Block,
    p_correct: Floats,
    shares: Floats,
    levels: tuple[float, ...],
    students: _Students,
    by_p_correct: Floats,
) -> None:
    """Fills in each student's log L and posterior, and the gradient in P(correct)."""
    p, by_p = lanes(p_correct, levels), lanes(by_p_correct, levels)
    posterior, counted = lanes(students.posterior, levels), lanes(students.counted, levels)
    for student in range(len(posterior)):
        first, end = block.first_answer[student], block.first_answer[student + 1]
        weight = lanes(shares, levels)[0]
        for start in range(first, end, _UNSCALED_ANSWERS):
            for answer in range(start, min(start + _UNSCALED_ANSWERS, end)):
                if not block.studied[answer]:
                    weight *= abs(1.0 - block.correct[answer] - p[answer])  # p, or else 1 − p.
            students.log_likelihood[student] += np.log(total(weight))
            weight = weight / total(weight) + LEAST_WEIGHT
        posterior[student] = weight
        count = counted[student] * students.weight[student]
        for answer in range(first, end):
            # The slope of log p is 1 / p, and that of log (1 − p) is 1 / (p − 1).
            by_p[answer] = (
                count * (not block.studied[answer]) / (p[answer] - 1.0 + block.correct[answer])
            )
