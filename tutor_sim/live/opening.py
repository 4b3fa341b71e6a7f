"""Squaring the tutors that an app names with those that its log holds."""

from collections.abc import Sequence
from pathlib import Path

from tutor_sim.base.errors import InputError, argument, some_of, unknown, warn
from tutor_sim.base.settings import Reading
from tutor_sim.live.saved import SavedTutor
from tutor_sim.store import versions
from tutor_sim.store.logbook import Logbook
from tutor_sim.store.versions import Randomisation

UNITS = ("student", "group")
_Held = dict[str, list[SavedTutor]]
"""By name, every version of each of a log's tutors. The latest is first."""


def register(
    log: Logbook,
    tutors: Sequence[SavedTutor],
    items: str | Path | None,
    upgrade: bool,
    assign: str | None,
) -> list[str]:
    """Add or upgrade the tutors, and begin their test: all of that, or none. Gives their names."""
    with log.transaction():
        held = {
            name: [
                SavedTutor.read(each, log.location, Reading(folder=None))
                for each in versions.every_version(log, arm)
            ]
            for name, (arm, _) in versions.arms(log).items()
            # Another tutor may need a plug-in that has not been imported.
            if any(each.name == name or each.is_model for each in tutors)
        }
        given = [each.name for each in tutors]
        others = {name: own for name, own in held.items() if name not in given}
        tutors = [
            (_of_model(log, each, held, others, upgrade) if each.is_model else each).with_items(
                items
            )
            for each in tutors
        ]
        names = [each.name for each in tutors]
        if len(set(names)) < len(names):
            raise InputError(f"two of the tutors are named {max(names, key=names.count)}")
        if upgrade and (logged := versions.arms(log)) and not logged.keys() & names:
            raise InputError(
                f"{log.location}: cannot upgrade an {unknown('tutor', names[0], logged)}"
            )
        for tutor in tutors:
            _keep(log, tutor, held.get(tutor.name, []), upgrade)
        if len(names) > 1:
            _begin_test(log, names, assign)
        return names


def _of_model(
    log: Logbook, model: SavedTutor, held: _Held, others: _Held, upgrade: bool
) -> SavedTutor:
    """A model file stands for the log's tutor that has that model, or that is to be given it."""
    assert model.tutor.tracer
    kind, tracer = model.tutor.tracer.kind, model.aspects()["model"]
    upgraded = [name for name, own in others.items() if len(own) > 1]
    for name in [model.name] if model.name in held else upgraded:
        same = [each for each in held[name] if each.aspects()["model"] == tracer]
        if same and not upgrade:
            return same[0]
        if same or name == model.name:
            return held[name][0].refitted(model)
    alike = [own[0] for own in others.values() if own[0].has_model(kind)]
    if not (upgrade and alike):
        return model
    if len(alike) > 1:
        raise InputError(
            f"{log.location}: {some_of([each.name for each in alike])} all have a {kind} model. "
            f"Name their saved tutors, and give the new one as {argument('model')}"
        )
    return alike[0].refitted(model)


def _keep(log: Logbook, tutor: SavedTutor, earlier: Sequence[SavedTutor], upgrade: bool) -> None:
    saved, reasons = tutor.model_dump(mode="json", exclude_none=True), tutor.tutor.sequencer.reasons
    if not earlier:
        versions.add_tutor(log, saved, reasons)
    elif not (changed := ", ".join(tutor.differences(earlier[0]))):
        return
    elif upgrade:
        versions.add_version(log, saved, reasons, changed)
    elif any(not tutor.differences(each) for each in earlier[1:]):
        # A worker that starts again with its old file must neither fail nor undo the upgrade.
        warn(f"{log.location}: {tutor.name} has been upgraded, so version {len(earlier)} is used")
    else:
        raise InputError(
            f"{log.location}: holds the students of a different tutor named {tutor.name}, which "
            f"differs in its {changed}. Move them to this one with {argument('upgrade', True)}"
        )


def _begin_test(log: Logbook, names: list[str], assign: str | None) -> None:
    """Unless it has begun. Then the first of its tutors remains the baseline."""
    if (test := versions.randomisation(log)) is None:
        versions.randomise(log, Randomisation(names, assign or UNITS[0]))
        if log.rows("SELECT 1 FROM students LIMIT 1"):
            warn(
                f"{log.location}: its students keep their tutors, and only newcomers join the "
                f"test. To test everyone, use a new log with this one as {argument('history')}"
            )
    elif set(test.tutors) != set(names) or assign not in (None, test.assign):
        raise InputError(
            f"{log.location}: holds a test of {some_of(test.tutors)}, assigned by {test.assign}. "
            f"Another test needs a new log, which can take this one as {argument('history')}"
        )
