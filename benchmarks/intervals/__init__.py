"""The parts of the simulation of coverage, width and power."""
