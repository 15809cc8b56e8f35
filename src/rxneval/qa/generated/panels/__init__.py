"""Panels: figures of up to four separate reactions, built in or from a user's table."""
