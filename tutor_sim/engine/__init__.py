"""The simulation, which alone touches both truth and belief. It never writes."""
