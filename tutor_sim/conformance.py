"""The checks that every part must pass, ours and users' alike."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.base.parts import Part, Stateful
from tutor_sim.base.settings import Reading
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import Action, Chunk
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.engine.lesson import Lesson
from tutor_sim.engine.recorder import Recorder
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import Schedule, World
from tutor_sim.logs.runs import simulated_log
from tutor_sim.students.bkt import BktStudents
from tutor_sim.students.population import Population
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.replay import predictions
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import Fixed, MasteryRule
from tutor_sim.tutors.sequencers.chain import Chain
from tutor_sim.tutors.sequencers.sequencer import Blocked, Random, Sequencer
from tutor_sim.tutors.tutor import BatchTutor

_CURRICULUM = Curriculum(
    skills=("a", "b", "c"),
    items=tuple(f"item {number}" for number in range(11)),
    item_skills=((0,),) * 3 + ((1,),) * 3 + ((2,),) * 3 + ((0, 1), (2, 1, 0)),
)
_WORLD = World(
    _CURRICULUM,
    BktStudents(learn={"beta": [2, 8]}),
    BatchTutor(tracer=Bkt(prior=0.2, learn=0.15, guess=0.2, slip=0.1), max_attempts=12),
    Schedule(sessions=3, minutes=3),
)
_STUDENTS = 12


def check(part: Part) -> None:
    """Test a part against the rules that simulation, replay and the live tutor rely on.

    A batch must give the same as one student at a time, asking must change nothing, all that is
    known of a student must be in `state`, no answer may change an earlier prediction, and the
    settings must survive being saved.

    Parameters
    ----------
    part : Population, Tracer, MasteryRule or Sequencer
        It is tried on a small simulated course. A tracer that needs it is first fitted to a log
        of that course.

    Raises
    ------
    AssertionError
        Says which rule is broken.
    InputError
        If a setting cannot be saved.

    Examples
    --------
    >>> class Impatient(ts.MasteryRule):
    ...     def status(self, view, who, skill, now):
    ...         return view.attempts[who, skill] > len(who)
    >>> ts.check(Impatient())
    Traceback (most recent call last):
    AssertionError: mastery rule ...Impatient: a batch must give the same as one student at a time
    """
    if isinstance(part, Tracer):
        log = _sample_log()
        part = part.fit(log) if part.needs_fit else part
        _check_no_peeking(part, log)
    saved = json.loads(part.model_dump_json(exclude_none=True))
    world = _world_with(part)
    together = _simulate(world)
    _require(
        part,
        "a batch must give the same as one student at a time",
        _same_events(together, _simulate(world, wave_width=1)),
    )
    loaded = type(part).read_any(saved, part.kind, Reading(folder=None))
    _require(
        part,
        "it must behave the same after its settings are saved and loaded",
        _same_events(together, _simulate(_world_with(loaded))),
    )
    _check_state(part, world)


def _require(part: Part, rule: str, holds: object) -> None:
    if not holds:
        raise AssertionError(f"{part.role} {part.kind}: {rule}")


def _world_with(part: Part) -> World:
    if isinstance(part, Population):
        return replace(_WORLD, population=part)
    places = {Tracer: "tracer", MasteryRule: "mastery"}
    change: dict[str, Part] = {
        place: part for role, place in places.items() if isinstance(part, role)
    }
    if isinstance(part, Sequencer):  # One that only reviews, say, needs another to teach.
        change = {"sequencer": Chain(of=[part, Blocked()])}
    return replace(_WORLD, tutor=_WORLD.tutor.model_copy(update=change))


def _simulate(world: World, students: int = _STUDENTS, wave_width: int = 4096) -> Chunk:
    return simulate(world, range(students), record=students, wave_width=wave_width)


def _same_events(one: Chunk, other: Chunk) -> bool:
    same = [one.events.keys() == other.events.keys()] + [
        frame.equals(other.events[table]) for table, frame in one.events.items()
    ]
    return all(same) and one.outcomes.equals(other.outcomes)


def _sample_log() -> ResponseLog:
    world = replace(_WORLD, tutor=BatchTutor(mastery=Fixed(attempts=8), sequencer=Random()))
    log = simulated_log(_CURRICULUM, {"": _simulate(world, 150).events["responses"]})
    return replace(log, skill=None, known=None)


def _check_no_peeking(tracer: Tracer, log: ResponseLog) -> None:
    """Each student has one answer flipped, at every position among them all."""
    lengths = np.diff(log.starts)
    flipped = log.starts[:-1] + np.arange(len(lengths)) % lengths
    changed = replace(log, correct=log.correct ^ np.isin(np.arange(len(log)), flipped))
    so_far = np.arange(len(log)) <= flipped[log.student]
    before, after = predictions(tracer, log), predictions(tracer, changed)
    _require(tracer, "predictions must lie from 0 to 1", ((before >= 0) & (before <= 1)).all())
    _require(
        tracer,
        "an answer must change no prediction at or before it",
        np.array_equal(before[so_far], after[so_far]),
    )


def _check_state(part: Part, world: World) -> None:
    """Asking changes nothing, a step touches only its students, and `state` holds everything."""
    roster, everyone = Roster.numbered(range(_STUDENTS)), np.arange(_STUDENTS)
    lesson = Lesson(world, roster, Recorder(0, 0))
    owner: Stateful = lesson.population if isinstance(part, Population) else lesson.tutor

    def unchanged_by(action: Callable[[], object], who: Array) -> bool:
        before = owner.snapshot(who)
        action()
        return _same(list(before.values()), list(owner.snapshot(who).values()))

    def step(who: Array) -> None:
        choices = lesson.choose(who)
        going = np.flatnonzero(np.isin(choices.action, (Action.PRACTISE, Action.ASSESS)))
        lesson.step(who[going], choices[going])

    for _ in range(4):
        _require(
            part,
            "a step must change only its own students",
            unchanged_by(lambda: step(everyone[::2]), everyone[1::2]),
        )
        step(everyone[1::2])
    _require(part, "asking must change nothing", unchanged_by(lambda: _ask(lesson), everyone))

    if isinstance(part, Tracer):
        _check_repeats(lesson.tutor.view.tracer, lesson.clock)

    restored = Lesson(world, roster.select(everyone[:5]), Recorder(0, 0))
    restored.clock = lesson.clock
    for fresh, used in ((restored.population, lesson.population), (restored.tutor, lesson.tutor)):
        fresh.enrol(roster.select(everyone[5:]))
        fresh.restore(everyone, used.snapshot(everyone))
    _require(
        part,
        "whatever it learns of a student must be kept in `state`",
        _same(_ask(lesson), _ask(restored)),
    )


def _check_repeats(tracer: Tracer, now: Floats) -> None:
    """Some sequencers ask about several of a student's skills or items in one call."""
    who = np.arange(len(now))
    for ask in (tracer.predict, tracer.belief):
        apart = [ask(who, np.full_like(who, subject), now) for subject in (0, 1)]
        together = ask(np.tile(who, 2), np.repeat([0, 1], len(who)), np.tile(now, 2))
        _require(
            tracer,
            "`predict` and `belief` must allow a student to come twice in `who`",
            np.array_equal(np.concatenate(apart), together),
        )


def _ask(lesson: Lesson) -> list[Array]:
    """The answers to every question that should have no side effect."""
    population, tutor, view, now = lesson.population, lesson.tutor, lesson.tutor.view, lesson.clock
    who = np.arange(len(now))
    skill, item = who % len(_CURRICULUM.skills), who % len(_CURRICULUM.items)
    return [
        population.p_correct(who, item, now),
        population.known(who, skill, now),
        view.tracer.predict(who, item, now),
        view.tracer.beliefs(who, now),
        view.tracer.belief_after(who, skill, item, who % 2 == 0, now),
        tutor.mastery.status(view, who, skill, now),
        tutor.sequencer.choose(view, who, now).item,
    ]


def _same(one: list[Array], other: list[Array]) -> bool:
    return all(np.array_equal(*pair, equal_nan=True) for pair in zip(one, other, strict=True))
