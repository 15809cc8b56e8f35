"""Thin translations for other harnesses."""
