"""The figures of reports. Altair is slow to import, so each module loads on first use."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["audit", "calibration", "live", "models", "runs"]

if TYPE_CHECKING:
    from tutor_sim.reports.charts import audit, calibration, live, models, runs


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
