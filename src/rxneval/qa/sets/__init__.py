"""Questions, the sets that hold them, and the articles that they are about."""
