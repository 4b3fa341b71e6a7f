"""The likelihood of any student model, from its step alone.

The forward pass plays the step in waves, each of the answers whose skills' earlier attempts are
done. The backward pass takes the waves in reverse, and differentiates only the one step, by finite
differences: it is played once more for each of its inputs, with that input moved by epsilon.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints, kernel
from tutor_sim.base.parts import State
from tutor_sim.models.likelihood import Block, Gradient, Likelihood, Tables
from tutor_sim.models.step import Step, Traits
lazy from tutor_sim.models.student_model import StudentModel

EPSILON = 1e-7
_BLOCK_SIZE = 2**17
"""Large, since a block costs a call for each answer of its longest sequence."""
_WIDEST_WAVE = 256
"""Answers. A wider wave, copied for every input, would not stay in the processor's cache."""


class Wave(NamedTuple):
    answers: Ints
    attempts: Ints
    answer: Ints
    """For each attempt, its place in `answers`."""


class Tape(NamedTuple):
    waves: list[Wave]
    after: Floats
    """State × attempts × levels."""


def numerical_likelihood(model: StudentModel) -> Likelihood:
    usual = {name: np.array([prior.usual]) for name, prior in model.every_prior().items()}
    traits = model.trait_tables(usual, model.grid.levels)
    passes = _Passes(model, list(traits), list(model.arrive(Traits(**traits))))
    return Likelihood(passes.forward, passes.backward, block_size=_BLOCK_SIZE)


class _Passes(NamedTuple):
    """A step's inputs are stacked: the traits, the difficulty, the retention, then the state."""

    model: StudentModel
    traits: list[str]
    state: list[str]

    def forward(self, block: Block, tables: Tables, retention: Floats) -> tuple[Floats, Tape]:
        levels = tables.traits.shape[-1]
        tape = Tape(_waves(block), np.zeros((len(self.state), len(block.skill), levels)))
        p_correct = np.empty((len(block.item), levels))
        for wave in tape.waves:
            inputs = self._inputs(block, tables, retention, tape, wave)
            step, after = self._step(block, wave, list(inputs), len(retention) > 0)
            p_correct[wave.answers], tape.after[:, wave.attempts] = step.p_correct, after
        return p_correct, tape

    def backward(
        self,
        block: Block,
        tables: Tables,
        retention: Floats,
        tape: Tape,
        by_p_correct: Floats,
        gradient: Gradient,
    ) -> None:
        by_state, traits = np.zeros_like(tape.after), len(self.traits)
        used = np.ones(traits + 2 + len(self.state), np.bool_)
        used[traits : traits + 2] = self.model.has_difficulty, len(retention) > 0
        for wave in reversed(tape.waves):
            attempts, previous = wave.attempts, block.previous[wave.attempts]
            outputs = partial(self._step, block, wave, forgets=len(retention) > 0)
            inputs = self._inputs(block, tables, retention, tape, wave)
            by_input = _by_input(
                outputs, inputs, used, wave, by_p_correct[wave.answers], by_state[:, attempts]
            )
            np.add.at(gradient.traits, block.skill[attempts], by_input[:traits].swapaxes(0, 1))
            by_difficulty, gradient.retention[attempts] = by_input[traits : traits + 2].sum(axis=2)
            gradient.difficulty[wave.answers] = np.bincount(wave.answer, by_difficulty)
            by_state[:, previous[previous >= 0]] = by_input[traits + 2 :, previous >= 0]

    def _inputs(
        self, block: Block, tables: Tables, retention: Floats, tape: Tape, wave: Wave
    ) -> Floats:
        attempts, traits = wave.attempts, len(self.traits)
        inputs = np.ones((traits + 2 + len(self.state), len(attempts), tape.after.shape[-1]))
        inputs[:traits] = tables.traits[block.skill[attempts]].swapaxes(0, 1)
        inputs[traits] = tables.difficulty[block.item[wave.answers[wave.answer]], None]
        if len(retention):
            inputs[traits + 1] = retention[attempts, None]
        # A first attempt reads the last row, which `_step` replaces with the state on arrival.
        inputs[traits + 2 :] = tape.after[:, block.previous[attempts]]
        return inputs

    def _step(
        self, block: Block, wave: Wave, inputs: list[Floats], forgets: bool
    ) -> tuple[Step, Floats]:
        traits = dict(zip([*self.traits, "difficulty"], inputs, strict=False))
        retention, *earlier = inputs[len(traits) :]
        first = block.previous[wave.attempts] < 0
        state: State = dict(zip(self.state, earlier, strict=True))
        if first.any():
            arrival = self.model.arrive(Traits(**traits))
            state = {name: np.where(first[:, None], arrival[name], state[name]) for name in state}
        if forgets:
            state |= self.model.fade(Traits(**traits), state, retention)
        step = Step(self.model, traits, state, wave.answer)
        after = step.state_after(block.correct[wave.answers], block.studied[wave.answers], first)
        return step, np.array([np.broadcast_to(after[name], retention.shape) for name in state])


def _by_input(
    outputs: partial[tuple[Step, Floats]],
    inputs: Floats,
    used: Array,
    wave: Wave,
    by_p_correct: Floats,
    by_state: Floats,
) -> Floats:
    """The chain rule through one step. Answers are independent, so all are moved at once.

    The attempts of one answer are not, so each *slot* (first skill, second...) has its own turn.
    """
    slot = np.arange(len(wave.answer)) - wave.answer.searchsorted(wave.answer)
    moved, by_input = np.flatnonzero(used), np.zeros_like(inputs)
    for turn in range(slot.max() + 1):
        copies = np.repeat(inputs[:, None], 1 + len(moved), axis=1)
        copies[moved, 1 + np.arange(len(moved))] += EPSILON * (slot == turn)[:, None]
        step, after = outputs(list(copies))
        effect = by_p_correct * step.p_correct + step.total((after * by_state[:, None]).sum(axis=0))
        slopes = (effect[1:] - effect[0]) / EPSILON
        by_input[np.ix_(moved, slot == turn)] = slopes[:, wave.answer[slot == turn]]
    return by_input


def _waves(block: Block) -> list[Wave]:
    depth, counts = _depths(block.first_attempt, block.previous), np.diff(block.first_attempt)
    order, waves = np.argsort(depth, kind="stable"), []
    for same_depth in np.split(order, np.flatnonzero(np.diff(depth[order])) + 1):
        for answers in np.split(same_depth, range(_WIDEST_WAVE, len(same_depth), _WIDEST_WAVE)):
            answer = np.arange(len(answers)).repeat(counts[answers])
            slot = np.arange(len(answer)) - answer.searchsorted(answer)
            waves.append(Wave(answers, block.first_attempt[answers][answer] + slot, answer))
    return waves


@kernel
def _depths(first_attempt: Array, previous: Array) -> Ints:
    """For each answer, the longest chain of earlier answers that it depends on."""
    depth, of_attempt = (
        np.zeros(len(first_attempt) - 1, np.int64),
        np.zeros(len(previous), np.int64),
    )
    for answer in range(len(depth)):
        for attempt in range(first_attempt[answer], first_attempt[answer + 1]):
            if previous[attempt] >= 0:
                depth[answer] = max(depth[answer], of_attempt[previous[attempt]] + 1)
        of_attempt[first_attempt[answer] : first_attempt[answer + 1]] = depth[answer]
    return depth
