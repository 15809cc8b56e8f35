"""One request through Inspect, and what really became of it."""
