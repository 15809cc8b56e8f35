"""Sends one request through Inspect, and classifies its reply or its error."""
