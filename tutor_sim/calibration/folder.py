"""A study's folder. It changes whole or not at all, and never loses a file of the user's."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from tutor_sim._utils.files import as_path, replace_together
from tutor_sim.base.errors import InputError, naming_file
from tutor_sim.calibration.scenario_text import REFITS_FILE
from tutor_sim.models.student_model import StudentModel
from tutor_sim.tracers.model_file import Model

SCENARIO_FILE = "scenario.toml"
_MODELS = ("bkt", "mixture", *StudentModel.kinds())
_COMPANIONS = (*(f"{kind}.json" for kind in _MODELS), REFITS_FILE)
_OF_COMPANION = "# Fingerprint of "
_OF_SCENARIO = "# Fingerprint, by which calibrate knows an edited file and leaves it alone: "


def write_study(folder: str | Path, scenario: str, companions: Mapping[str, str]) -> Path:
    """`companions` has the text of each file that the scenario names. Gives the scenario's path."""
    path = check_folder(folder, companions)
    lines = [f"{_OF_COMPANION}{name}: {_fingerprint(text)}\n" for name, text in companions.items()]
    # What an earlier study wrote, and this one does not, would be out of date.
    old = _text(path) if path.exists() else ""
    stale = [name for name in _listed(old) if _is_as_written(path.with_name(name), old)]
    names = *_COMPANIONS, *stale, *companions
    contents = {path.with_name(name): companions.get(name) for name in names}
    replace_together(contents | {path: _signed("".join([scenario, *lines]))})
    return path


def check_folder(folder: str | Path, others: Iterable[str] = ()) -> Path:
    """The scenario's path, unless writing there would replace something of the user's."""
    path = as_path(folder) / SCENARIO_FILE
    with naming_file(path):
        if path.parent.is_file():
            raise InputError(f"{path.parent} is a file, and a study needs a folder")
        scenario = _text(path) if path.exists() else ""
        for file in (path, *map(path.with_name, (*_COMPANIONS, *others))):
            if file.exists() and not _is_as_written(file, scenario):
                raise InputError(f"this would replace your {file}. Choose another folder")
    return path


def _is_as_written(file: Path, scenario: str) -> bool:
    if scenario != _signed(scenario.rpartition(_OF_SCENARIO)[0]) or not file.is_file():
        return False
    if file.name == SCENARIO_FILE:
        return True
    if listed := _listed(scenario):
        return listed.get(file.name) == _fingerprint(_text(file))
    # Release 0.1.0 listed none. Its models have the course's difficulties, which `fit` leaves out.
    with suppress(InputError):
        return file.name == REFITS_FILE or Model.load(file).curriculum.difficulty is not None
    return False


def _listed(scenario: str) -> dict[str, str]:
    return dict(re.findall(rf"^{_OF_COMPANION}([\w-]+\.\w+): (\w+)$", scenario, re.MULTILINE))


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace")


def _signed(scenario: str) -> str:
    return f"{scenario}{_OF_SCENARIO}{_fingerprint(scenario)}\n"


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
