"""Users' own parts: loading them, sending them to workers, and saying when they are at fault."""

import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from tutor_sim.base.errors import InputError, warn


def import_plug_in(kind: str, folder: Path | None) -> object:
    if folder is None:
        raise InputError(
            f"{kind} is a plug-in, and stored data never imports code. "
            "Import it yourself, and open the data from Python"
        )
    place, module = folder.resolve(), kind.partition(":")[0]
    if module not in sys.modules:
        warn(f"{kind} is a plug-in: importing the module {module}, which runs its code")
    sys.path.insert(0, str(place))
    try:
        found = pkgutil.resolve_name(kind)
        _send_whole(place)
    except Exception as error:  # A user's module can fail in any way.
        raise InputError(f"cannot load {kind}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(place))
    return found


def _send_whole(folder: Path) -> None:
    """Workers cannot import what lies beside a scenario, so its code travels with each task.

    Its lazy imports are made now, while the folder is on the path, and may bring more of it.
    """
    sent = {"tutor_sim"}
    while modules := {name: each for name, each in _modules_in(folder) if name not in sent}:
        sent.update(modules)
        for module in modules.values():
            cloudpickle.register_pickle_by_value(module)
            for name in list(vars(module)):
                with suppress(ImportError):  # It may be optional, and never used.
                    getattr(module, name)


def _modules_in(folder: Path) -> Iterator[tuple[str, ModuleType]]:
    for name, module in list(sys.modules.items()):
        own = (folder / f"{name}.py", folder / name / "__init__.py")
        if Path(getattr(module, "__file__", None) or "") in own:
            yield name, module


def pickled(task: object) -> bytes:
    return bytes(cloudpickle.dumps(task))


@contextmanager
def naming_plug_ins() -> Iterator[None]:
    """Report an error inside a user's part as bad input, naming the part and the line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            part: Any = frame.f_locals.get("self")
            is_ours = frame.f_globals.get("__name__", "").startswith("tutor_sim.")
            if hasattr(part, "role") and hasattr(part, "kind") and not is_ours:
                raise InputError(
                    f"the {part.role} {part.kind} failed in {frame.f_code.co_name} "
                    f"({frame.f_code.co_filename}, line {line}): {type(error).__name__}: {error}"
                ) from error
        raise
