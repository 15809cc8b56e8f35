"""Evaluations and their results, for Python and for the command."""
