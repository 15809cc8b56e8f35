"""All drawing of molecules, with checks that a 2D drawing is unambiguous."""
