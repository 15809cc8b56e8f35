"""Having a model propose questions about articles."""
