"""Finding and reading scenario files, the shipped ones included."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutor_sim.core.documents import read_toml
from tutor_sim.core.errors import InputError, unknown
from tutor_sim.core.settings import Reading, with_changes
from tutor_sim.experiments.scenario import Scenario
from tutor_sim.store.reader import StoredRun

_PACKAGE = Path(__file__).parents[1]


def shipped() -> dict[str, Path]:
    """Scenarios by name. They are inside an installed package, and beside a checked-out one."""
    folder = next(each for each in (_PACKAGE, _PACKAGE.parent) if (each / "scenarios").is_dir())
    return {path.stem: path for path in sorted(folder.glob("scenarios/*.toml"))}


def find(name: str | Path) -> Path:
    path = Path(name)
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if str(name) not in shipped():
        raise InputError(f"no such file, and {unknown('scenario', str(name), shipped())}")
    return shipped()[str(name)]


def read_scenario(name: str | Path, changes: Mapping[str, Any]) -> Scenario:
    path = find(name)
    data = with_changes({"name": path.stem} | read_toml(path), changes)
    return Scenario.read(data, path, Reading(path.parent))


def stored_scenario(run: StoredRun, changes: Mapping[str, Any]) -> Scenario:
    run.refuse_live()
    return Scenario.read(with_changes(run.scenario, changes), run, Reading(folder=None))
