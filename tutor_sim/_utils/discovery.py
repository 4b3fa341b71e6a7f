"""Finding a package's modules, so that a new part or command needs only its own file."""

import importlib
import pkgutil
from functools import cache


@cache
def import_modules(package: str) -> None:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)
