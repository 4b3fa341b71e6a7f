"""Rival ways to tag items with skills, compared on the same answers of held-out students.

A good tagging lets a student's earlier answers predict their later ones. Each is given to one
model, which knows items' difficulties and a student's general ability whatever the tagging is. So
only what the skills add tells them apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Bools, Floats
from tutor_sim._utils.files import as_path
from tutor_sim.auditing.items import names_items
from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.splits import k_folds, people
from tutor_sim.logs.curricula import read_curriculum
from tutor_sim.logs.reader import LogSource, read_log, usable_options
from tutor_sim.stats.intervals import Variance, t_interval
from tutor_sim.tracers.replay import log_losses, predictions
from tutor_sim.tracers.specs import resolve
from tutor_sim.tracers.tracer import Tracer

Tagging = str | Path | Curriculum | ResponseLog
Taggings = Tagging | Sequence[Tagging] | Mapping[str, Tagging]
"""One tagging of items with skills, a list of them, or a dict by name.

Each is a column of the log, an items file, a curriculum, or the log read with other skills.

Examples
--------
>>> one_skill = ts.read_log(log.to_frame().drop("skill"))
>>> ts.audit(log, {"one skill": one_skill}).taggings["skills"].to_list()
[3, 1]
"""

OWN = "the log's own"
_MODEL = "ability-bkt"
"""It pools thin skills. A logistic model overfits a small log, and so favours few skills."""
_COLUMNS = {"tagging": pl.String, "skills": pl.Int64, "tagged": pl.Int64, "answers": pl.Int64}
_COLUMNS |= dict.fromkeys(("log_loss", "difference", "low", "high"), pl.Float64)


def read_tagged(
    source: LogSource, taggings: Taggings, options: Mapping[str, Any]
) -> dict[str, ResponseLog]:
    """The log under each tagging, with the one to audit first. `options` are for `read_log`."""
    rivals = {name: _read_with(source, each, options) for name, each in _by_name(taggings).items()}
    try:
        own = read_log(source, **options)
    except InputError:
        if not rivals:
            raise
        return rivals  # It was readable with each of them, so it has no one tagging of its own.
    for name, rival in rivals.items():
        if rival.curriculum == own.curriculum and np.array_equal(rival.item, own.item):
            return {name: rival} | rivals
    is_untagged = len(own.curriculum.skills) == 1
    return rivals | {OWN: own} if is_untagged else {OWN: own} | rivals


def _by_name(taggings: Taggings) -> Mapping[str, Tagging]:
    if isinstance(taggings, Mapping):
        return taggings
    is_list = isinstance(taggings, Sequence) and not isinstance(taggings, str)
    listed: Any = taggings if is_list else [taggings]
    return {
        str(each) if isinstance(each, str | Path) else f"tagging {number}": each
        for number, each in enumerate(listed, 1)
    }


def _read_with(source: LogSource, tagging: Tagging, options: Mapping[str, Any]) -> ResponseLog:
    if isinstance(tagging, ResponseLog):
        return tagging
    if isinstance(tagging, Curriculum):
        return _read_with_items(source, tagging, options)
    if not isinstance(tagging, str | Path) or not str(tagging).strip():
        raise InputError(f"{argument('taggings')} takes a column or a file, not {tagging!r}")
    if isinstance(tagging, Path) or as_path(tagging).is_file():
        course = read_curriculum(tagging, encoding=options.get("encoding", "utf-8"))
        return _read_with_items(source, course, options)
    no_file = f"{argument('taggings', tagging)} names no file"
    if "columns" not in usable_options(source):
        raise InputError(f"{no_file}, and this log has no columns to choose from")
    options = {**options, "columns": options.get("columns", {}) | {"skill": tagging}, "items": None}
    try:
        return read_log(source, **options)
    except InputError as error:
        raise InputError(f"{no_file}, so it was read as the column of skills. {error}") from None


def _read_with_items(
    source: LogSource, course: Curriculum, options: Mapping[str, Any]
) -> ResponseLog:
    """The reader would let an unlisted item keep the log's skills, which mixes two taggings."""
    log, listed = read_log(source, **{**options, "items": course}), set(course.items)
    trials, _ = log.trials
    is_listed = np.array([item in listed for item in log.curriculum.items])
    return _only(log, is_listed[trials.item])


def _only(log: ResponseLog, trials: Bools) -> ResponseLog:
    """Some rows, without the students who then have no answer."""
    log = log.take(trials)
    return log.select(np.diff(log.starts) > 0)


def tagging_table(logs: Mapping[str, ResponseLog]) -> pl.DataFrame:
    """Best first, each with its paired difference from the best. One tagging alone has no row."""
    if len(logs) < 2:
        return pl.DataFrame(schema=_COLUMNS)
    shared = _on_shared_rows(logs)
    losses = {name: _held_out_losses(log) for name, log in shared.items()}
    ranked = sorted(losses, key=lambda name: losses[name].sum())
    best = shared[ranked[0]]
    answers = np.bincount(people(best)[best.student])
    rows = []
    for name in ranked:
        extra = losses[name] - losses[ranked[0]]
        mean = float(extra.sum() / len(best))
        # Students are the independent units, and the mean is a ratio of two sums over them.
        influences = (extra - mean * answers) / answers.mean()
        log = shared[name]
        skills = np.count_nonzero(log.curriculum.skill_sums(log.item_counts))
        figures = skills, len(logs[name]), len(best), losses[name].sum() / len(best)
        rows.append((name, *figures, *t_interval(mean, Variance.of_mean(influences))))
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def _on_shared_rows(logs: Mapping[str, ResponseLog]) -> dict[str, ResponseLog]:
    """The reader leaves out rows with no skill, and those differ from one tagging to the next."""
    shared_by_all = {
        "item": all(map(names_items, logs.values())),
        "time": all(log.time is not None for log in logs.values()),
    }
    key = ["student", "correct", *(name for name, known in shared_by_all.items() if known)]
    rows = {name: _identities(log, key) for name, log in logs.items()}
    first, *others = rows.values()
    if not any(shared_by_all.values()) and not all(map(first.equals, others)):
        raise InputError(
            "the taggings leave out different rows, which cannot be matched without items or "
            f"times. Give {argument('columns', {'item': 'NAME'})}"
        )
    common = reduce(lambda kept, each: kept.filter(kept.is_in(each.implode())), others, first)
    shared = {
        name: _only(log, rows[name].is_in(common.implode()).to_numpy())
        for name, log in logs.items()
    }
    if any(len(np.unique(people(log))) < 2 for log in shared.values()):
        raise InputError(
            "comparing taggings needs at least two students, with answers that every tagging covers"
        )
    # Pairing and folds go by person, whom two readings of a log may number differently.
    leader = next(iter(shared.values()))
    person = dict(zip(leader.roster.names, people(leader).tolist(), strict=True))
    return {
        name: replace(log, person=np.array([person[student] for student in log.roster.names]))
        for name, log in shared.items()
    }


def _identities(log: ResponseLog, key: list[str]) -> pl.Series:
    """A hash for each trial. Equal trials are told apart by their order."""
    trials, studied = log.trials
    frame = trials.to_frame().select(key).with_columns(studied=studied)
    return frame.with_columns(repeat=pl.int_range(pl.len()).over(frame.columns)).hash_rows()


def _held_out_losses(log: ResponseLog) -> Floats:
    """Each person's total."""
    tracer, person = resolve(_MODEL), people(log)
    assert isinstance(tracer, Tracer)
    totals = np.zeros(person.max() + 1)
    for held_out in k_folds(log, None, seed=0):
        test = log.select(held_out)
        losses = log_losses(test.correct, predictions(tracer.fit(log.select(~held_out)), test))
        totals += np.bincount(person[held_out][test.student], losses, len(totals))
    return totals
