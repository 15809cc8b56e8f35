"""Adapters for other frameworks: Inspect, MCP, TRL and OpenEnv."""
