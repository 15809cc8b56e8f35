"""`rxneval ts`."""
