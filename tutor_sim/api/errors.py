"""What bad input raises, and what doubtful input warns of."""

from tutor_sim.base.errors import InputError, InputWarning, UnavailableError

__all__ = ["InputError", "InputWarning", "UnavailableError"]
