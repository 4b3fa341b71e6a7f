"""Adaptive tutoring experiments: fit student models, simulate tutors, and compare them."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from tutor_sim.base.version import __version__ as __version__

if TYPE_CHECKING:
    from tutor_sim.api import *
else:
    # The numerical libraries load on first use, so that `tutor-sim --help` need not wait for them.

    def _public():
        return {
            name: value
            for name, value in vars(importlib.import_module("tutor_sim.api")).items()
            if not name.startswith("_") and not isinstance(value, ModuleType)
        }

    def __getattr__(name):
        if name not in (public := _public()):
            raise AttributeError(f"module 'tutor_sim' has no attribute {name!r}")
        globals().update(public)
        return public[name]

    def __dir__():
        return list(_public())
