"""Training the LSTM with JAX, which nothing else needs."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Floats, Ints
from tutor_sim.base.errors import InputError
from tutor_sim.data.log import ResponseLog
from tutor_sim.stats.intervals import Variance, t_interval

Weights = dict[str, Any]
EMBEDDING = 32
_SPREADS = {"answers": 0.3, "gates": 0.1, "readout": 0.02}
_LANES, _STEPS = 32, 32
_DROPOUT, _LEARNING_RATE, _DECAY, _AVERAGING, _PATIENCE = 0.3, 0.01, 0.05, 0.98, 3
# Items and skills are sometimes hidden, so that the network learns to cope with unseen ones.
_HIDING = 0.03
_REGROUPED = 0.25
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
    """The new output and cell, in either NumPy or JAX."""
    units = cell.shape[1]
    opened = 0.5 + 0.5 * xp.tanh(0.5 * gates[:, units:])
    keep, write, show = (opened[:, gate * units : (gate + 1) * units] for gate in range(3))
    cell = keep * cell + write * xp.tanh(gates[:, :units])
    return show * xp.tanh(cell), cell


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
    room = -(-count // 128) * 128  # Folds differ a little, and each new shape is compiled anew.
    weights = {
        name: random.normal(0, _SPREADS[name], shape).astype(np.float32)
        for name, shape in shapes(room, units).items()
    }
    weights["gates"][-1, units : 2 * units] = 1  # Start by remembering.
    start, learn, losses = _compiled()
    blank = (np.zeros((_LANES, units), np.float32),) * 2

    def batches(order: Ints, hiding: float = 0) -> Iterator[tuple[Array, ...]]:
        for rows, live, first in _streams(log, order):
            item = log.item[rows]
            shown = random.random((*rows.shape, tokens.shape[1])) >= hiding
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
        for batch in batches(_varied(log, random.permutation(taught), random), _HIDING):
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
    """A 90% lower bound on the mean. Of many epochs, one will suit a few students by luck."""
    if len(gains) < 2:
        return 0.0
    return t_interval(float(gains.mean()), Variance.of_mean(gains), confidence=0.8).low or 0.0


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
    return rows[np.argsort(place + turn * regrouped[student], kind="stable")]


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
    import jax
    import jax.numpy as jnp
    import optax

    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(_LEARNING_RATE, eps=1e-5, weight_decay=_DECAY)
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
        pace = jnp.maximum(1 - _AVERAGING, 5 / (steps + 5))
        return (
            optax.incremental_update(weights, averaged, pace),
            weights,
            state,
            steps + 1,
        ), memory

    return start, jax.jit(learn), jax.jit(losses)
