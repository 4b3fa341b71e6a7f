"""The ways in which a user can name a mastery rule."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutor_sim.base.settings import Reading
from tutor_sim.tracers.specs import label, parse_spec
from tutor_sim.tutors.mastery import MasteryRule

RuleSpec = str | Mapping[str, Any] | MasteryRule
"""A kind with any settings, such as "streak length=4"; a dict of those; or a rule.

Examples
--------
>>> ts.replay_rule(log, {"kind": "streak", "length": 4}).rule
'streak length=4'
"""


def read_rule(spec: RuleSpec) -> tuple[str, MasteryRule]:
    """With a name for it."""
    table = parse_spec(spec) if isinstance(spec, str) else spec
    rule = MasteryRule.read_any(table, "the rule", Reading(Path()))
    return spec if isinstance(spec, str) else label(
        rule.model_dump(mode="json", exclude_defaults=True)
    ), rule
