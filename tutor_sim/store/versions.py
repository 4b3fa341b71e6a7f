"""The tutors of a live log. Each has a run with one arm, and a version for every upgrade.

A run numbers every skill, item and reason that any version has had, in the order of their coming.
So an upgrade rewrites no event.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from tutor_sim.base.settings import Reading
from tutor_sim.data.arm import Arm
from tutor_sim.data.catalogue import extended, joined_names
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.store.checks import check_whole
from tutor_sim.store.logbook import Logbook
from tutor_sim.store.reader import StoredRun
from tutor_sim.store.writer import add_run, insert_frame, timestamp

_ARMS = "SELECT name, arm, run FROM runs JOIN arms USING (run) WHERE live = 1 ORDER BY run"
_LATEST = (
    "SELECT version, revision, saved FROM versions WHERE arm = ? ORDER BY version DESC LIMIT 1"
)
_VERSION = "arm, version, revision, started_at, changed, saved"
_OF_RUN = ("name", "seed", "curriculum", "tutor")


class LatestVersion(NamedTuple):
    arm: int
    run: int
    version: int
    revision: int
    """That of the log when this last changed. A state from another must be made again."""
    saved: dict[str, Any]
    numbering: Curriculum
    reasons: list[str]


class Randomisation(NamedTuple):
    """A log's A/B test."""

    tutors: list[str]
    """The first is the baseline."""
    assign: str


def revision(log: Logbook) -> int:
    """It rises with any change to the log's tutors, which is how other workers learn of one."""
    return int(log.rows("SELECT revision FROM logbook")[0][0])


def arms(log: Logbook) -> dict[str, tuple[int, int]]:
    """The arm and the run of each tutor."""
    return {name: (arm, run) for name, arm, run in log.rows(_ARMS)}


def latest(log: Logbook, name: str) -> LatestVersion:
    arm, run = arms(log)[name]
    check_whole(stored := StoredRun(log.connection, log.location, run))
    if not (rows := log.rows(_LATEST, arm)):
        raise stored.damaged("its tutor is missing from versions")
    ((version, revised, saved),) = rows
    reasons = stored.table("reasons", "name", arm=arm)["name"].to_list()
    saved = stored.parsed(saved, "its tutor")
    return LatestVersion(arm, run, version, revised, saved, stored.curriculum, reasons)


def every_version(log: Logbook, arm: int) -> list[dict[str, Any]]:
    """The latest first."""
    rows = log.rows("SELECT saved FROM versions WHERE arm = ? ORDER BY version DESC", arm)
    return [json.loads(saved) for (saved,) in rows]


def add_tutor(log: Logbook, saved: Mapping[str, Any], reasons: Sequence[str]) -> None:
    arm = Arm("live", saved["name"], settings=saved["tutor"])
    details = {"name": saved["name"], "seed": saved["seed"], "live": 1}
    details["scenario"] = json.dumps({key: saved[key] for key in _OF_RUN})
    add_run(log.connection, details, _curriculum(log, saved), [arm], {arm: reasons})
    log.insert(
        "versions", _VERSION, [(arm.number, 1, _revise(log), timestamp(), "", json.dumps(saved))]
    )


def add_version(
    log: Logbook, saved: Mapping[str, Any], reasons: Sequence[str], changed: str
) -> None:
    old = latest(log, saved["name"])
    row = old.arm, old.version + 1, _revise(log), timestamp(), changed, json.dumps(saved)
    log.insert("versions", _VERSION, [row])
    log.run("UPDATE arms SET settings = ? WHERE arm = ?", json.dumps(saved["tutor"]), old.arm)
    _add_names(log, "reason", old.reasons, joined_names(old.reasons, reasons), arm=old.arm)
    _number(log, old, saved, _curriculum(log, saved))


def add_items(log: Logbook, name: str, curriculum: Curriculum) -> None:
    """Number items that the tutor should know of and never offer."""
    old = latest(log, name)
    if extended(old.numbering, curriculum) is not old.numbering:
        _number(log, old, old.saved, curriculum)
        update = "UPDATE versions SET revision = ? WHERE arm = ? AND version = ?"
        log.run(update, _revise(log), old.arm, old.version)


def randomisation(log: Logbook) -> Randomisation | None:
    rows = log.rows(
        "SELECT tutor, assign FROM randomised_arms JOIN arms USING (arm), logbook ORDER BY place"
    )
    return Randomisation([tutor for tutor, _ in rows], rows[0][1]) if rows else None


def randomise(log: Logbook, test: Randomisation) -> None:
    numbers, begun = arms(log), _revise(log)
    rows = [(place, numbers[name][0], begun) for place, name in enumerate(test.tutors)]
    log.insert("randomised_arms", "place, arm, revision", rows)
    log.run("UPDATE logbook SET assign = ?", test.assign)


def _number(log: Logbook, old: LatestVersion, saved: Mapping[str, Any], new: Curriculum) -> None:
    numbering = extended(old.numbering, new)
    _add_names(log, "skill", old.numbering.skills, numbering.skills, run=old.run)
    _add_names(log, "item", old.numbering.items, numbering.items, run=old.run)
    scenario = {key: saved[key] for key in _OF_RUN}
    scenario["curriculum"] = numbering.model_dump(mode="json", exclude_none=True)
    log.run("UPDATE runs SET scenario = ? WHERE run = ?", json.dumps(scenario), old.run)


def _add_names(
    log: Logbook, thing: str, old: Sequence[str], every: Sequence[str], **owner: int
) -> None:
    frame = pl.DataFrame({thing: range(len(every)), "name": every})
    insert_frame(log.connection, f"{thing}s", frame[len(old) :], **owner)


def _revise(log: Logbook) -> int:
    log.run("UPDATE logbook SET revision = revision + 1")
    return revision(log)


def _curriculum(log: Logbook, saved: Mapping[str, Any]) -> Curriculum:
    return Curriculum.read(saved["curriculum"], log.location, Reading(folder=None))
