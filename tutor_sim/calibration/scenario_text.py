"""A calibration, written as a commented scenario file."""

import textwrap
from typing import Any

lazy import tomlkit
lazy from tomlkit.items import Item

from tutor_sim.scenario.criteria import Criteria
from tutor_sim.tutors.mastery import MasteryRule, Streak, Threshold
lazy from tutor_sim.calibration.result import Calibration

REFITS_FILE = "refits.json"
_WIDTH = 100

_START = """
seed = {seed}
students = 2000                  # in each arm; every tutor meets the same ones
{assigned}
[verdict]                        # the two metrics that decide, and the least change that matters
outcome = "test_score"
outcome_margin = {margin:g}               # points
effort = "{effort}"
effort_margin = 2                # percent

[curriculum]                     # every item of the log
file = "bkt.json"
"""

_SCHEDULE = """
[schedule]                       # the median student's
sessions = {sessions}
minutes = {minutes}
every_days = {every_days}

[post_test]                      # assumed: it comes when the next session would have
days_after = {every_days}
"""

_SWEEP = """
# To try several values of any key, and have the winner confirmed on fresh students:
# [sweep]
# "tutors.{tutor}.max_attempts" = [5, 10, 20]
"""

_CALIBRATION = """
[calibration]                    # refits to resamples of the log's students, which widen intervals
file = "{file}"
attempts = {support.attempts:<21} # on a skill; the log has hardly any beyond these
gap_days = {support.gap_days:<21} # between attempts on a skill; likewise
rejected = {rejected}  # by the log, so these decide nothing
doubts = {doubts}  # with any, the log cannot say
caveats = {caveats}  # shown with the verdict
"""

Tutors = dict[str, tuple[str, dict[str, Any]]]
"""By name: a comment, and the settings. The first is the baseline."""


def tutor_with(rule: MasteryRule, limit: int) -> dict[str, Any]:
    tracer = {"tracer": {"file": "bkt.json"}} if rule.needs_tracer else {}
    return tracer | {
        "mastery": rule.model_dump(mode="json", exclude_none=True),
        "max_attempts": limit,
    }


def usual_tutors(calibration: Calibration) -> Tutors:
    limit = calibration.limit
    believing = {"mastery": {"kind": "threshold", "at": 0.95}, "max_attempts": limit}
    tutors: Tutors = {
        "bkt-95": ("", tutor_with(Threshold(at=0.95), limit)),
        "three-in-a-row": ("", tutor_with(Streak(length=3), limit)),
        "ability-95": (
            "Its tracer learns how able each student is.",
            {"tracer": {"file": "ability-bkt.json"}} | believing,
        ),
    }
    if calibration.schedule:
        tutors["spaced-95"] = (
            "Takes the skills in turn, and returns to those that have faded.",
            {
                "tracer": {"file": "memory-bkt.json"},
                "mastery": {"kind": "threshold", "at": 0.95, "lapses_below": 0.8},
                "sequencer": {"kind": "interleaved"},
                "max_attempts": limit,
            },
        )
    tutors["planner"] = (
        "Spends each attempt where it adds most to the test.",
        {
            "tracer": {"file": f"{calibration.planning_models[0]}.json"},
            "sequencer": {"kind": "planner", "price": 0.002, "gain_floor": 0},
            "max_attempts": limit,
        },
    )
    current = tutor_with(calibration.current, limit)
    name = next((name for name, (_, own) in tutors.items() if own == current), "current")
    return {name: ("", current)} | tutors


def scenario_text(
    name: str,
    calibration: Calibration,
    tutors: Tutors,
    criteria: Criteria | None = None,
    seed: int = 1,
) -> str:
    criteria, support, schedule = criteria or Criteria(), calibration.support, calibration.schedule
    assigned = ""
    if min(calibration.assigned) < 1:
        assigned = (
            "\n# The chance that a student is set each skill: the share of the log's who met it.\n"
        )
        assigned += tomlkit.dumps({"assigned": _laid_out(calibration.assigned)})
    lists = {"rejected": support.rejected, "doubts": support.doubts, "caveats": calibration.caveats}
    parts = [
        _comment(" ".join(["Written by tutor-sim.", *calibration.notes])),
        f"\nname = {_text(name)}",
        _START.format(
            seed=seed,
            assigned=assigned,
            margin=criteria.outcome_margin,
            effort=criteria.effort,
        ),
        _SCHEDULE.format_map(schedule) if schedule else "",
        "\n# The first tutor is the baseline. Tracers were fitted to the log.",
        *(_table("tutors", tutor, *entry) for tutor, entry in tutors.items()),
        _SWEEP.format(tutor=list(tutors)[-1]),
        _CALIBRATION.format(
            file=REFITS_FILE,
            support=support,
            **{key: _laid_out(each).as_string() for key, each in lists.items()},
        ),
        "\n",
        _comment(
            "The populations are rival accounts of the log's students, the closest first. "
            "`tutor-sim list KIND` explains their settings. Lists go by skill: "
            f"{', '.join(map(_text, calibration.course.skills))}."
        ),
    ]
    for population, settings in calibration.populations.items():
        model = calibration.student_models[population]
        if "fitted" in settings and calibration.models[model.kind].tracer == model:
            rest = {key: settings[key] for key in settings if key not in ("kind", "fitted")}
            settings = {"file": f"{model.kind}.json"} | rest
        parts.append(_table("populations", population, model.summary(), settings))
    return "".join([*parts, "\n"])


def _table(section: str, name: str, comment: str, settings: dict[str, Any]) -> str:
    entries = {key: _laid_out(value) for key, value in settings.items()}
    return "\n" + (_comment(comment) if comment else "") + tomlkit.dumps({section: {name: entries}})


def _comment(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="# ", subsequent_indent="# ") + "\n"


def _text(text: str) -> str:
    return tomlkit.string(text).as_string()


def _laid_out(value: Any) -> Any:
    """A long table gets a heading. Anything else is written in place, in lines that fit."""
    if isinstance(value, dict) and len(str(value)) > _WIDTH:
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
    if not isinstance(value, dict):
        array = tomlkit.array()  # Within an array, tomlkit writes tables inline.
        array.append(value)
        return array.item(0)
    table = tomlkit.inline_table()
    table.update({key: _in_place(each) for key, each in value.items()})
    return table
