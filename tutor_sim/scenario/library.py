"""Finding and reading scenario files, the shipped ones included."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutor_sim._utils.files import as_path
from tutor_sim.base.documents import read_toml
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.settings import Reading
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.reader import StoredRun
from tutor_sim.tracers.specs import with_safe_changes

_PACKAGE = Path(__file__).parents[1]


def shipped() -> dict[str, Path]:
    """Scenarios by name. They are inside an installed package, and beside a checked-out one."""
    folder = next(each for each in (_PACKAGE, _PACKAGE.parent) if (each / "scenarios").is_dir())
    return {path.stem: path for path in sorted(folder.glob("scenarios/*.toml"))}


def find(name: str | Path) -> Path:
    path = as_path(name)
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if str(name) not in shipped():
        raise InputError(f"no such file, and {unknown('scenario', str(name), shipped())}")
    return shipped()[str(name)]


def read_scenario(name: str | Path, changes: Mapping[str, Any]) -> Scenario:
    path = find(name)
    data = with_safe_changes({"name": path.stem} | read_toml(path), changes)
    return Scenario.read_new(data, path, Reading(path.parent))


def stored_scenario(run: StoredRun, changes: Mapping[str, Any]) -> Scenario:
    run.refuse_live()
    stored = Reading(folder=None)
    return Scenario.read(run.scenario, run, stored).changed(changes, stored)
