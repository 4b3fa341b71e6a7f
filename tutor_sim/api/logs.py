"""Reading and writing response logs."""

from tutor_sim.core.log import ResponseLog
from tutor_sim.logs.reader import read_log

__all__ = ["ResponseLog", "read_log"]
