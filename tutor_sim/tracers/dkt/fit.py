"""Training the LSTM with JAX, which nothing else needs.

An item is a weighted sum of tokens: a constant one, its own and its skills'. For each answer,

    logit = the item's `readout` weights · (the LSTM's output so far, 1)
    input = the item's `answers` embedding, for a wrong answer or a right one
    output, cell = lstm((input, output, 1) @ `gates`, cell)

AdamW minimises the mean log loss, by truncated backpropagation through time. What is kept is a
moving average of the weights, from the epoch that did best on held-out students.
"""

from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import special
lazy import jax
lazy import jax.numpy as jnp
lazy import optax

from tutor_sim._utils.arrays import Array, Floats, Ints
from tutor_sim.base.errors import InputError
from tutor_sim.data.log import ResponseLog
from tutor_sim.stats.intervals import Variance, t_interval

Weights = dict[str, Any]
EMBEDDING = 32
_SPREADS = {"answers": 0.3, "gates": 0.1, "readout": 0.02}
"""The standard deviations of the first weights. A small readout starts every logit near 0."""
_LANES, _STEPS = 32, 32
"""A batch is this many streams of answers, and this many answers of each. Gradients go no
further back than that, but the LSTM's state carries on."""
_TOKEN_BLOCK = 128
"""Tables are padded to a multiple of this. Folds differ a little, and JAX compiles each shape."""

_LEARNING_RATE, _WEIGHT_DECAY, _ADAM_EPSILON, _LARGEST_GRADIENT_NORM = 0.01, 0.05, 1e-5, 1.0
_DROPOUT = 0.3
"""Of the LSTM's output, on its way to the readout."""
_TOKEN_DROPOUT = 0.03
"""Items and skills are sometimes hidden, so that the network learns to cope with unseen ones."""
_REGROUPED = 0.25
"""The share of students whose answers `_varied` puts in another order, in each epoch."""
_AVERAGING, _AVERAGING_WARM_UP = 0.98, 5
"""The share that the moving average keeps at each step. After n steps it keeps at most
n / (n + warm-up), so that the random first weights soon leave it."""

_PATIENCE = 3
"""Epochs without a gain, after which training stops."""
_CONFIDENCE = 0.9
"""With which a gain on the held-out students must be more than luck."""
_LEAST_BATCHES_WAITED = 60
"""A small log's epoch is one batch, and three without a gain would be no sign of the end."""
_FEWEST_HELD_OUT = 20
"""Or a third of the students, if that is fewer. Any less, and luck decides when to stop."""


def shapes(tokens: int, units: int) -> dict[str, tuple[int, ...]]:
    """The last row of `gates` and the last column of `readout` are biases."""
    return {
        "answers": (tokens, 2, EMBEDDING),
        "gates": (EMBEDDING + units + 1, 4 * units),
        "readout": (tokens, units + 1),
    }


def lstm(xp: Any, gates: Any, cell: Any) -> tuple[Any, Any]:
    """The new output and cell, in either NumPy or JAX.

    `gates` has four blocks of columns: the candidate, and the forget, input and output gates.
    """
    units = cell.shape[1]
    sigmoids = 0.5 + 0.5 * xp.tanh(0.5 * gates[:, units:])
    forget_gate, input_gate, output_gate = (
        sigmoids[:, gate * units : (gate + 1) * units] for gate in range(3)
    )
    cell = forget_gate * cell + input_gate * xp.tanh(gates[:, :units])
    return output_gate * xp.tanh(cell), cell


def train(
    log: ResponseLog, tokens: Ints, shares: Array, count: int, units: int, epochs: int
) -> Weights:
    """A tenth of the students are held out, to say when to stop.

    The network must beat the share right on them, or else that is all that it predicts.
    """
    if not (find_spec("jax") and find_spec("optax")):
        raise InputError('fitting dkt needs JAX: pip install ".[deep]" in a clone of tutor-sim')
    random = np.random.default_rng(0)
    students = random.permutation(len(log.roster))
    every = int(np.clip(len(students) // _FEWEST_HELD_OUT, 3, 10))
    held_out, taught = students[::every], np.delete(students, np.s_[::every])
    taught = taught if len(taught) else held_out
    room = -(-count // _TOKEN_BLOCK) * _TOKEN_BLOCK
    weights = {
        name: random.normal(0, _SPREADS[name], shape).astype(np.float32)
        for name, shape in shapes(room, units).items()
    }
    weights["gates"][-1, units : 2 * units] = 1  # The forget gate's bias: start by remembering.
    start, learn, losses = _compiled()
    blank = (np.zeros((_LANES, units), np.float32),) * 2

    def batches(order: Ints, token_dropout: float = 0) -> Iterator[tuple[Array, ...]]:
        for rows, live, first in _streams(log, order):
            item = log.item[rows]
            shown = random.random((*rows.shape, tokens.shape[1])) >= token_dropout
            shown[..., 0] = True
            yield (
                tokens[item],
                shares[item] * shown,
                log.correct[rows].astype(np.int32),
                live,
                first,
            )

    def held_out_losses(candidate: Weights) -> Floats:
        """By student."""
        rows, memory, steps = _rows(log, held_out), blank, []
        for batch in batches(rows):
            values, memory = losses(candidate, memory, batch, 1.0)
            steps.append(values)
        by_row = np.concatenate(steps).T.ravel()[: len(rows)]
        return np.bincount(log.student[rows], by_row)[held_out].astype(np.float64)

    best = weights | {"readout": np.zeros_like(weights["readout"])}
    best["readout"][0, -1] = special.logit((log.correct.sum() + 1) / (len(log) + 2))
    baseline, learner = held_out_losses(best), start(weights)
    greatest, epochs_waited, batches_waited = 0.0, 0, 0
    for _ in range(epochs):
        memory = blank
        for batch in batches(_varied(log, random.permutation(taught), random), _TOKEN_DROPOUT):
            kept = random.random((_STEPS, _LANES, units), np.float32) > _DROPOUT
            learner, memory = learn(learner, memory, batch, kept / np.float32(1 - _DROPOUT))
            batches_waited += 1
        epochs_waited += 1
        if (gain := _sure_gain(baseline - held_out_losses(learner[0]))) > greatest:
            best, greatest, epochs_waited, batches_waited = learner[0], gain, 0, 0
        if epochs_waited >= _PATIENCE and batches_waited >= _LEAST_BATCHES_WAITED:
            break
    return {
        name: np.asarray(best[name])[: shape[0]] for name, shape in shapes(count, units).items()
    }


def _sure_gain(gains: Floats) -> float:
    """A lower bound on the mean. Of many epochs, one will suit a few students by luck."""
    if len(gains) < 2:
        return 0.0
    two_sided = 2 * _CONFIDENCE - 1
    return t_interval(float(gains.mean()), Variance.of_mean(gains), confidence=two_sided).low or 0.0


def _rows(log: ResponseLog, students: Ints) -> Ints:
    lengths = np.diff(log.starts)[students]
    rows: Ints = np.repeat(log.starts[students] - (lengths.cumsum() - lengths), lengths)
    return rows + np.arange(len(rows))


def _varied(log: ResponseLog, students: Ints, random: np.random.Generator) -> Ints:
    """The students' rows, with some students' answers regrouped skill by skill.

    Trained on one fixed order of skills, the network would follow the order and not the skills,
    and a tutor with any other order would get beliefs that mean nothing.
    """
    rows = _rows(log, students)
    student, skill = log.student[rows], log.curriculum.first_skill[log.item[rows]]
    regrouped = random.random(len(log.roster)) < _REGROUPED
    turn = (
        random.random(len(log.curriculum.skills))[skill] + random.random(len(regrouped))[student]
    ) % 1
    place = np.cumsum(np.diff(student, prepend=-1) != 0)
    return rows.take(np.argsort(place + turn * regrouped[student], kind="stable"))


def _streams(log: ResponseLog, rows: Ints) -> Iterator[tuple[Array, Array, Array]]:
    """Students laid end to end and cut into lanes, so that every batch has one shape.

    Gives steps × lanes tables: the row of the log, whether it counts, and whether memory restarts.
    """
    steps = -(-len(rows) // (_LANES * _STEPS)) * _STEPS
    lanes = np.pad(rows, (0, steps * _LANES - len(rows)), constant_values=-1).reshape(_LANES, -1).T
    restarts = np.diff(log.student[lanes], axis=0, prepend=-1) != 0
    for first in range(0, steps, _STEPS):
        some = lanes[first : first + _STEPS]
        yield some, some >= 0, restarts[first : first + _STEPS]


@cache
def _compiled() -> tuple[Callable[..., Any], ...]:
    optimiser = optax.chain(
        optax.clip_by_global_norm(_LARGEST_GRADIENT_NORM),
        optax.adamw(_LEARNING_RATE, eps=_ADAM_EPSILON, weight_decay=_WEIGHT_DECAY),
    )

    def losses(weights: Weights, memory: Any, batch: Any, dropout: Any) -> Any:
        tokens, shares, correct, live, first = batch
        seen = jnp.sum(weights["answers"][tokens, correct[..., None]] * shares[..., None], axis=2)
        asked = jnp.sum(weights["readout"][tokens] * shares[..., None], axis=2)
        gates = weights["gates"]

        def step(memory: Any, given: Any) -> Any:
            from_answer, restarts = given
            output, cell = (each * ~restarts[:, None] for each in memory)
            return lstm(jnp, from_answer + output @ gates[EMBEDDING:-1], cell), output

        memory, before = jax.lax.scan(step, memory, (seen @ gates[:EMBEDDING] + gates[-1], first))
        logit = jnp.sum(before * dropout * asked[..., :-1], axis=2) + asked[..., -1]
        return optax.sigmoid_binary_cross_entropy(logit, correct) * live, memory

    def loss(*arguments: Any) -> Any:
        values, memory = losses(*arguments)
        return jnp.mean(values), memory

    def start(weights: Weights) -> Any:
        """The running average of the weights, the weights, the optimiser and the steps taken."""
        return weights, weights, optimiser.init(weights), np.float32(0)

    def learn(learner: Any, memory: Any, batch: Any, dropout: Any) -> Any:
        averaged, weights, state, steps = learner
        gradient, memory = jax.grad(loss, has_aux=True)(weights, memory, batch, dropout)
        updates, state = optimiser.update(gradient, state, weights)
        weights = optax.apply_updates(weights, updates)
        step_size = jnp.maximum(1 - _AVERAGING, _AVERAGING_WARM_UP / (steps + _AVERAGING_WARM_UP))
        return (
            optax.incremental_update(weights, averaged, step_size),
            weights,
            state,
            steps + 1,
        ), memory

    return start, jax.jit(learn), jax.jit(losses)
