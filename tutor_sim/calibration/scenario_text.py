"""A calibration, written as a commented scenario file."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from tutor_sim.calibration.course import POOL_SIZE
from tutor_sim.calibration.families import FAMILIES
from tutor_sim.data.curriculum import Curriculum

REFITS_FILE = "refits.json"
_WIDTH = 100

_START = f"""
seed = 1
students = 1000                  # in each arm; every tutor meets the same ones

[verdict]                        # the two metrics that decide, and the least change that matters
outcome = "test_score"
outcome_margin = 1               # points
effort = "minutes"
effort_margin = 2                # percent

[curriculum]                     # up to {POOL_SIZE} items a skill, which span its difficulties
file = "bkt.json"
"""

_SCHEDULE = """
[schedule]                       # the median student's, had they met every skill of the course
sessions = {sessions}
minutes = {minutes}
every_days = {every_days}

[post_test]                      # assumed: it comes when the next session would have
days_after = {every_days}
"""

_TUTORS = """
# The first tutor is the baseline. Tracers were fitted to the log, and never see a population.
[tutors.bkt-95]
tracer = { file = "bkt.json" }
mastery = { kind = "threshold", at = 0.95 }

[tutors.three-in-a-row]
mastery = { kind = "streak", length = 3 }

[tutors.ability-95]              # its tracer learns how able each student is
tracer = { file = "ability-bkt.json" }
mastery = { kind = "threshold", at = 0.95 }
"""

_SPACED = """
[tutors.spaced-95]               # takes the skills in turn, and returns to those that have faded
tracer = { file = "memory-bkt.json" }
mastery = { kind = "threshold", at = 0.95, lapses_below = 0.8 }
sequencer = { kind = "interleaved" }
"""

_PLANNER = """
[tutors.planner]                 # spends each attempt where it adds most to the test
tracer = {{ file = "{tracer}.json" }}
sequencer = {{ kind = "planner" }}
"""

_SWEEP = """
# To try several values of any key, and have the winner confirmed on fresh students:
# [sweep]
# "tutors.bkt-95.mastery.at" = [0.8, 0.9, 0.98]
"""

_CALIBRATION = """
[calibration]                    # refits to resamples of the log's students, which widen intervals
file = "{file}"
caveats = [                      # shown with the verdict
{caveats}]
"""


def scenario_text(
    name: str,
    course: Curriculum,
    populations: Mapping[str, Mapping[str, Any]],
    schedule: Mapping[str, float] | None,
    notes: Sequence[str],
    caveats: Sequence[str],
) -> str:
    skills = ", ".join(map(_value, course.skills))
    parts = [
        _comment(" ".join(["Written by `tutor-sim calibrate`.", *notes])),
        f"\nname = {_value(name)}",
        _START,
        _SCHEDULE.format_map(schedule) if schedule else "",
        _TUTORS,
        _SPACED if schedule else "",
        _PLANNER.format(tracer="memory-bkt" if schedule else "ability-bkt"),
        _SWEEP,
        _CALIBRATION.format(
            file=REFITS_FILE, caveats="".join(f"    {_value(each)},\n" for each in caveats)
        ),
        "\n",
        _comment(
            "The populations are rival accounts of the log's students, the closest first. "
            f"`tutor-sim list KIND` explains their settings. Lists go by skill: {skills}."
        ),
    ]
    for kind, settings in populations.items():
        parts += ["\n", _comment(FAMILIES[kind].story), f"[populations.{kind}]\n"]
        parts += [_entry(key, value) for key, value in {"kind": kind, **settings}.items()]
    return "".join([*parts, "\n"])


def _comment(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="# ", subsequent_indent="# ") + "\n"


def _entry(key: str, value: Any) -> str:
    if key == "groups":
        return "".join(f"groups.{_key(name)} = {_value(each)}\n" for name, each in value.items())
    return f"{key} = {_value(value)}\n"


def _array(values: list[Any]) -> str:
    entries = [f" {_value(each)}," for each in values]
    if sum(map(len, entries)) <= _WIDTH - 20:
        return f"[{''.join(entries)[1:-1]}]"
    count = max(1, (_WIDTH - 3) // max(map(len, entries)))
    rows = ("   " + "".join(entries[at : at + count]) for at in range(0, len(entries), count))
    return "\n".join(["[", *rows, "]"])


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    """JSON's numbers and strings are TOML's too, apart from one control code."""
    if isinstance(value, Mapping):
        pairs = (f"{_key(name)} = {_value(each)}" for name, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return _array(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
