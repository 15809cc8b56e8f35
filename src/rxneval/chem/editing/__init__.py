"""Measuring and changing a geometry."""
