"""A calibration, written as a commented scenario file."""

import textwrap
from typing import TYPE_CHECKING, Any

import tomlkit
from tomlkit.items import Item

from tutor_sim.calibration.course import POOL_SIZE

if TYPE_CHECKING:
    from tutor_sim.calibration.result import Calibration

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


def scenario_text(name: str, calibration: "Calibration") -> str:
    skills, schedule = ", ".join(map(_text, calibration.course.skills)), calibration.schedule
    caveats = "".join(f"    {_text(each)},\n" for each in calibration.caveats)
    parts = [
        _comment(" ".join(["Written by `tutor-sim calibrate`.", *calibration.notes])),
        f"\nname = {_text(name)}",
        _START,
        _SCHEDULE.format_map(schedule) if schedule else "",
        _TUTORS,
        _SPACED if schedule else "",
        _PLANNER.format(tracer="memory-bkt" if schedule else "ability-bkt"),
        _SWEEP,
        _CALIBRATION.format(file=REFITS_FILE, caveats=caveats),
        "\n",
        _comment(
            "The populations are rival accounts of the log's students, the closest first. "
            f"`tutor-sim list KIND` explains their settings. Lists go by skill: {skills}."
        ),
    ]
    for population, settings in calibration.populations.items():
        table = tomlkit.dumps({"populations": {population: _laid_out(settings)}})
        parts += ["\n", _comment(calibration.summaries[population]), table]
    return "".join([*parts, "\n"])


def _comment(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="# ", subsequent_indent="# ") + "\n"


def _text(text: str) -> str:
    return tomlkit.string(text).as_string()


def _laid_out(value: Any) -> Any:
    """A table of tables gets headings. Anything else is written in place, in lines that fit."""
    if isinstance(value, dict) and (len(str(value)) > _WIDTH or "kind" in value):
        return {key: _laid_out(each) for key, each in value.items()}
    if not isinstance(value, list) or len(str(value)) <= _WIDTH:
        return _in_place(value)
    entries, array = [_in_place(each) for each in value], tomlkit.array()
    per_line = max(1, (_WIDTH - 4) // max(len(each.as_string()) + 2 for each in entries))
    for start in range(0, len(entries), per_line):
        array.add_line(*entries[start : start + per_line])
    array.add_line(indent="")
    return array


def _in_place(value: Any) -> Item:
    array = tomlkit.array()  # Within an array, tomlkit writes tables inline.
    array.append(value)
    return array.item(0)
