"""The ways in which a user can name a model: a kind, a table of settings, a file or an object."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutor_sim.core.settings import Reading, with_changes
from tutor_sim.tracers.model import Model
from tutor_sim.tracers.tracer import Tracer

ModelSpec = str | Path | Mapping[str, Any] | Tracer | Model


def resolve(spec: ModelSpec, changes: Mapping[str, Any] | None = None) -> Tracer | Model:
    """A Model is fitted already and is used as it is. A Tracer is still to be fitted."""
    if isinstance(spec, Path) or (isinstance(spec, str) and _names_file(spec)):
        return Model.load(spec)
    if isinstance(spec, Model) or (isinstance(spec, Tracer) and not changes):
        return spec
    if isinstance(spec, Tracer):
        spec = spec.model_dump()
    settings = {"kind": spec} if isinstance(spec, str) else spec
    return Tracer.read_any(with_changes(settings, changes or {}), "the model", Reading(Path()))


def _names_file(spec: str) -> bool:
    return spec not in Tracer.kinds() and (spec.lower().endswith(".json") or Path(spec).is_file())
