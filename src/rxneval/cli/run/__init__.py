"""`rxneval run`."""
