"""Processes and clusters that do calculations, and the batch that works through jobs."""
