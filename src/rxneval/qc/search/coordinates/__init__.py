"""Internal coordinates."""
