"""Optimisers for saddles and minima, and methods that follow or relax a reaction path."""
