"""A `[sweep]`: each combination of its values becomes one more tutor, or one more population."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

from pydantic import ValidationError

from tutor_sim.base.settings import Settings, invalid
from tutor_sim.tracers.specs import with_safe_changes

MOST_VARIANTS = 200
_CHOICES = ("tutors", "schedule", "classes", "pilot")
"""What a school could choose, and so competes with the tutors. The rest describes the world."""
_UNSIMULATED = ("name", "verdict", "calibration", "sweep", "variants")
Table = dict[str, Any]


class Variant(Settings):
    of: str
    changes: Table = {}
    """To the rest of the scenario, in this variant's arms."""


class Variants(Settings):
    """The tutors and populations that a sweep added."""

    tutors: dict[str, Variant] = {}
    populations: dict[str, Variant] = {}


def expanded(data: Mapping[str, Any], resolve: Callable[[Any], Settings]) -> Table:
    """The scenario's settings, resolved, with the sweep's variants in place of the sweep."""
    written = {key: value for key, value in data.items() if key != "sweep"}
    base = resolve(written).model_dump()
    axes = _axes(data["sweep"], base)
    found = base | {"variants": base["variants"] or Variants().model_dump()}
    for section in ("tutors", "populations"):
        found[section] = dict(base[section])
        for name in base[section]:
            own = {key: axes[key] for key in axes if _applies(key, section, name, base)}
            for values in product(*own.values()) if own else ():
                changes = dict(zip(own, values, strict=True))
                point = _resolved(with_safe_changes(written, changes), changes, resolve)
                if point != base:
                    label = f"{name} ({_label(changes)})"
                    found[section][label], rest = _variant(
                        section, name, label, changes, point, base
                    )
                    found["variants"][section][label] = {"of": name, "changes": rest}
    return found


def _axes(sweep: Any, base: Table) -> dict[str, list[Any]]:
    if not isinstance(sweep, Mapping):
        raise invalid([(("sweep",), 'must be a table, such as "schedule.minutes" = [10, 20]')])
    axes, problems = dict(_flattened(sweep)), []
    for key, values in axes.items():
        section = key.partition(".")[0]
        if not isinstance(values, list | tuple) or not values:
            problems.append((("sweep", key), "must be a list of the values to try"))
        elif section in _UNSIMULATED:
            problems.append((("sweep", key), "changes nothing that is simulated"))
        elif section in ("tutors", "populations") and _owner(key, base) is None:
            problems.append((("sweep", key), f"must go on with one of {', '.join(base[section])}"))
    if problems:
        raise invalid(problems)
    count = sum(
        math.prod(len(axes[key]) for key in axes if _applies(key, section, name, base)) - 1
        for section in ("tutors", "populations")
        for name in base[section]
    )
    if count > MOST_VARIANTS:
        raise invalid([(("sweep",), f"makes {count:,} variants. The limit is {MOST_VARIANTS}")])
    return axes


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A dotted key that is not in quotes reaches us as nested tables."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _owner(key: str, base: Table) -> str | None:
    section, _, rest = key.partition(".")
    names = [name for name in base[section] if f"{rest}.".startswith(f"{name}.")]
    return max(names, key=len, default=None)


def _applies(key: str, section: str, name: str, base: Table) -> bool:
    first = key.partition(".")[0]
    if first == section:
        return _owner(key, base) == name
    return first not in ("tutors", "populations") and (first in _CHOICES) == (section == "tutors")


def _resolved(data: Table, changes: Table, resolve: Callable[[Any], Settings]) -> Table:
    try:
        return resolve(data).model_dump()
    except ValidationError as error:
        raise invalid(
            (("sweep", *fault["loc"]), f"{fault['msg']} (with {_label(changes)})")
            for fault in error.errors()
        ) from None


def _variant(
    section: str, name: str, label: str, changes: Table, point: Table, base: Table
) -> tuple[Table, Table]:
    """Its entry among the tutors or populations, and its changes to anything else."""
    rest = {
        key: value
        for key, value in changes.items()
        if key.partition(".")[0] not in (section, "curriculum")
    }
    if point["curriculum"] == base["curriculum"]:
        return point[section][name], rest
    # Settings that go by skill suit only their own curriculum, so they are kept beside it.
    own = {"curriculum": point["curriculum"], f"{section}.{label}": point[section][name]}
    return base[section][name], rest | own


def _label(changes: Table) -> str:
    """Each key is cut to its last word, unless that leaves two the same."""
    ends = [key.rpartition(".")[2] for key in changes]
    names = ends if len(set(ends)) == len(ends) else changes
    values = (
        each if isinstance(each, str) else json.dumps(each, default=str)
        for each in changes.values()
    )
    return ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
