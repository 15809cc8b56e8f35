"""`rxneval qa`."""
