"""Figures of up to four separate reactions, be they built in or from a user's table."""
