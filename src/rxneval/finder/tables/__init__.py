"""Many reactions at once."""
