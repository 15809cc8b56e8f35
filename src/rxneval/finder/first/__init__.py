"""The first TS of a reaction: guesses from its atom maps, until one passes."""
