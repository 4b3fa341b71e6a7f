"""The ways in which a user can name a model: a kind, a table of settings, a file or an object."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.settings import Reading, parse_assignments, with_changes
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.tracer import Tracer

ModelSpec = str | Path | Mapping[str, Any] | Tracer | Model
"""A way to name a model: a kind, a dict of settings, a `Tracer`, a model file or a `Model`.

A kind may be followed by settings. The last two are fitted already.

Examples
--------
>>> same = ["bkt forgets=true", {"kind": "bkt", "forgets": True}, ts.Bkt(forgets=True)]
>>> [ts.fit(log, spec).tracer.forgets for spec in same]
[True, True, True]
"""
ModelSpecs = ModelSpec | Sequence[ModelSpec] | Mapping[str, ModelSpec]
"""One model, a list of them, or a dict by name.

Examples
--------
>>> ts.evaluate(log, {"plain": "bkt", "rating": "elo"}).scores.height
2
"""


def resolve(spec: ModelSpec, changes: Mapping[str, Any] | None = None) -> Tracer | Model:
    """A Model is fitted already and is used as it is. A Tracer is still to be fitted.

    A kind may be followed by settings: "bkt forgets=true restarts=20".
    """
    if isinstance(spec, Path) or (isinstance(spec, str) and _names_file(spec)):
        return Model.load(spec)
    if isinstance(spec, Model) or (isinstance(spec, Tracer) and not changes):
        return spec
    if isinstance(spec, Tracer):
        spec = spec.model_dump()
    settings = parse_spec(spec) if isinstance(spec, str) else spec
    return Tracer.read_any(with_changes(settings, changes or {}), "the model", Reading(Path()))


def resolve_all(specs: ModelSpecs, changes: Mapping[str, Any]) -> dict[str, Tracer | Model]:
    """Models by name. Each change goes to those that have such a setting and are not yet fitted."""
    named: dict[str, ModelSpec] = {}
    if isinstance(specs, Mapping) and "kind" not in specs:
        named.update(specs)
    else:
        listed = specs if isinstance(specs, Sequence) and not isinstance(specs, str) else [specs]
        for spec in listed:
            name = label(spec)
            named[f"{name} #{len(named) + 1}" if name in named else name] = spec
    models = {name: resolve(spec) for name, spec in named.items()}
    tracers = {name: model for name, model in models.items() if isinstance(model, Tracer)}
    allowed = {field for tracer in tracers.values() for field in type(tracer).model_fields}
    if strangers := sorted({key.partition(".")[0] for key in changes} - allowed):
        raise InputError(unknown("setting", strangers[0], sorted(allowed)))
    for name, tracer in tracers.items():
        fields = type(tracer).model_fields
        own = {key: changes[key] for key in changes if key.partition(".")[0] in fields}
        models[name] = resolve(tracer, own)
    return models


def with_safe_changes(data: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Like `with_changes`, but refuses a setting that a tracer's finished fit would ignore."""
    return with_changes(data, changes, _refuse_if_fitted)


def _refuse_if_fitted(table: Mapping[str, Any], key: str) -> None:
    if "kind" not in table:
        return
    try:
        tracer = Tracer.read_any(table, "", Reading(folder=None))
    except InputError:  # It is some other part, or its fault will be reported in its place.
        return
    if tracer.is_fitted and key not in ("fitted", *tracer.free_after_fit):
        raise InputError("that would not change a fitted model. Fit it again with that setting")


def label(spec: ModelSpec) -> str:
    if isinstance(spec, Model):
        return f"fitted {spec.tracer.kind}"
    if isinstance(spec, Tracer):
        # Compared as text, because a plug-in's setting may be an array.
        defaults = {name: repr(each.default) for name, each in type(spec).model_fields.items()}
        changed = {name for name in defaults if repr(getattr(spec, name)) != defaults[name]}
        spec = spec.model_dump(include=changed)
    if not isinstance(spec, Mapping):
        return str(spec)
    words = [f"{key}={json.dumps(spec[key], default=str)}" for key in spec if key != "kind"]
    return " ".join([str(spec.get("kind")), *(word for word in words if len(word) <= 40)])


def parse_spec(spec: str) -> dict[str, Any]:
    kind, *assignments = re.split(r"\s+(?=[\w.-]+=)", spec.strip())
    return with_changes({"kind": kind}, parse_assignments(assignments))


def _names_file(spec: str) -> bool:
    if spec.lower().endswith(".json"):
        return True
    return spec not in Tracer.kinds() and "=" not in spec and as_path(spec).is_file()
