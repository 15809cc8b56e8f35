"""The players of TSBench: a model, and the built-ins."""
