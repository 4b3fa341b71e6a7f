"""The models in which knowing a skill is a matter of degree: `growth` and `memory`."""
