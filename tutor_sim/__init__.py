"""Adaptive tutoring experiments: fit student models, simulate tutors, and compare them."""

import importlib
from typing import TYPE_CHECKING

from tutor_sim.core.version import __version__ as __version__

if TYPE_CHECKING:
    from tutor_sim.api import *  # noqa: F403
else:
    # The numerical libraries load on first use, so that `tutor-sim --help` need not wait for them.

    def __getattr__(name):
        api = importlib.import_module("tutor_sim.api")
        if name in (*api.__all__, "__all__"):
            return getattr(api, name)
        raise AttributeError(f"module 'tutor_sim' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
