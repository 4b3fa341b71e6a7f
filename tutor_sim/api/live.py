"""Putting a tutor in an app."""

from tutor_sim.live.tutor import Choice, Tutor

__all__ = ["Choice", "Tutor"]
