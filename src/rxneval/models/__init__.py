"""Requests to models: the client, its errors, spending, dialogues and tools."""
