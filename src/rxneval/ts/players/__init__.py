"""Those who play an episode: a model, and the built-ins."""
