"""Adaptive tutoring experiments: fit student models, simulate tutors, and compare them.

Start with `read_log`, `evaluate`, `calibrate` and `run`. `__all__` lists every public name.
"""

from types import ModuleType
from typing import TYPE_CHECKING

from tutor_sim.base.version import __version__ as __version__
lazy from tutor_sim.api import public as _public

if TYPE_CHECKING:
    from tutor_sim.api.public import *
else:
    # The numerical libraries load on first use, so that `tutor-sim --help` need not wait for them.

    def _load():
        public = {
            name: value
            for name, value in vars(_public).items()
            if not name.startswith("_") and not isinstance(value, ModuleType)
        }
        globals().update(public, __all__=sorted(public))

    def __getattr__(name):
        _load()
        if name not in globals():
            raise AttributeError(f"module 'tutor_sim' has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return __getattr__("__all__")
