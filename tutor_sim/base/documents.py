"""TOML that people write, and the versioned JSON files that the product writes."""

import json
import re
import tomllib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tutor_sim._utils.files import Output, opens_with
from tutor_sim.base.errors import InputError, naming_file
from tutor_sim.base.settings import Settings


def _text(path: Path) -> str:
    with naming_file(path):
        return path.read_text("utf-8-sig")


def read_toml(path: Path) -> dict[str, Any]:
    text = _text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}{_culprit(text, str(error))}") from None


def _culprit(text: str, message: str) -> str:
    """The line at fault. Pasted text brings curly quotes and spaces that only look right."""
    if not (place := re.search(r"line (\d+), column (\d+)", message)):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    found = line[int(place[2]) - 1 :][:1]
    odd = (
        ""
        if found.isascii()
        else f"\nRetype its {unicodedata.name(found, 'odd character').lower()}"
    )
    return f"\n  {line[:200]}{odd}"


def read_json(path: Path, what: str) -> Any:
    try:
        return json.loads(_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not {what}, or a damaged one ({error})") from None


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    """The one that is written. Earlier ones are read too."""

    @property
    def output(self) -> Output:
        return Output(f"a {self.name} file", opens_with(rf'"format"\s*:\s*"{self.name}"'))

    def holds(self, data: Any) -> bool:
        return isinstance(data, dict) and data.get("format") == self.name

    def contents(self, data: dict[str, Any], path: Path) -> dict[str, Any]:
        if (version := data.get("version")) not in range(1, self.version + 1):
            raise InputError(f"{path}: version {version!r} of its format needs a newer tutor-sim")
        return {key: value for key, value in data.items() if key not in ("format", "version")}

    def text(self, settings: Settings) -> str:
        contents = settings.model_dump(mode="json", exclude_none=True)
        return json.dumps({"format": self.name, "version": self.version, **contents})

    def write(self, path: Path, settings: Settings) -> None:
        with self.output.replacing(path) as draft:
            draft.write_text(self.text(settings), "utf-8")
