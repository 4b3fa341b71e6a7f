"""What an app can ask about a student, with its arguments checked."""

import math
import time
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral, Real
from typing import Any

from tutor_sim.base.errors import InputError
from tutor_sim.data.units import DAY

Id = str | int
Time = float | datetime | None
"""Seconds on any one clock, or a datetime. None is the present."""

_FURTHEST_AHEAD = 3650 * DAY


class RefusalError(InputError):
    """A call that was turned down, before it changed anything, for one of its arguments."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class UnknownStudentError(RefusalError):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no student {name!r}", "student")


@dataclass(slots=True)
class Call:
    student: str
    method: str
    """Of `Version`, which takes the student and then the arguments."""
    arguments: tuple[Any, ...] = ()
    response_id: str | None = None
    group: str | None = None
    enrols: bool = True


def enrol(student: Id, group: Id | None = None) -> Call:
    own = None if group in (None, "") else as_name(group, "group")
    return Call(as_name(student, "student"), "enrol", group=own)


def plan(
    student: Id, session_end: Time, later_seconds: float = 0.0, test_time: Time = None
) -> Call:
    end = math.inf if session_end is None else _seconds(session_end, "session_end")
    test = math.nan if test_time is None else _seconds(test_time, "test_time")
    if not (isinstance(later_seconds, Real) and float(later_seconds) >= 0):
        fault = f"later_seconds must be a number from 0 up, not {later_seconds!r}"
        raise RefusalError(fault, "later_seconds")
    return Call(as_name(student, "student"), "plan", (end, later_seconds, test))


def choose(student: Id, now: Time = None) -> Call:
    return Call(as_name(student, "student"), "next", (_seconds(now),))


def observe(
    student: Id,
    item: Id,
    correct: bool,
    now: Time = None,
    response_id: Id | None = None,
    skill: Id | None = None,
) -> Call:
    if correct not in (False, True):
        raise RefusalError(f"correct must be True or False, not {correct!r}", "correct")
    response = None if response_id is None else as_name(response_id, "response_id")
    named = None if skill is None else as_name(skill, "skill")
    arguments = as_name(item, "item"), named, correct, _seconds(now), response
    return Call(as_name(student, "student"), "observe", arguments, response)


def helped(student: Id, now: Time = None) -> Call:
    return Call(as_name(student, "student"), "helped", (_seconds(now),))


def explained(student: Id, odds: dict[str, float], problem: str, now: Time) -> Call:
    return Call(as_name(student, "student"), "explained", (odds, problem, _seconds(now)))


def progress(student: Id, now: Time = None) -> Call:
    return Call(as_name(student, "student"), "progress", (_seconds(now),), enrols=False)


def score(student: Id, test: Id, score: float) -> Call:
    if not (isinstance(score, Real) and 0 <= float(score) <= 1):
        raise RefusalError(f"score must be a share from 0 to 1, not {score!r}", "score")
    arguments = as_name(test, "test"), float(score)
    return Call(as_name(student, "student"), "score", arguments, enrols=False)


def as_name(value: object, field: str) -> str:
    if (isinstance(value, str) and value) or isinstance(value, Integral):
        return str(value)
    raise RefusalError(f"{field} must be some text or a whole number, not {value!r}", field)


def latest_time() -> float:
    """A student's clock never runs back, so any later time would stop it for years."""
    return time.time() + _FURTHEST_AHEAD


def _seconds(value: Time, field: str = "now") -> float:
    if value is None:
        return time.time()
    if isinstance(value, (float, Real)) and math.isfinite(value):
        seconds = float(value)
    elif isinstance(value, datetime):
        seconds = value.timestamp()
    else:
        fault = f"a time must be a number of seconds or a datetime, not {value!r}"
        raise RefusalError(f"{field}: {fault}", field)
    if abs(seconds) > _FURTHEST_AHEAD and abs(seconds) > latest_time():
        fault = f"{value} is over ten years away. A time is in seconds, and not milliseconds"
        raise RefusalError(f"{field}: {fault}", field)
    return seconds
