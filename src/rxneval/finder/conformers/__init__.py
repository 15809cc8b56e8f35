"""The lowest conformers of molecules and of transition states."""
