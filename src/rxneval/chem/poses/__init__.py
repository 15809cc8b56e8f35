"""TS-like geometries ("poses") from the changing bonds, by textbook rules and with no energies."""
