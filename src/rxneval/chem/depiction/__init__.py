"""The one molecule drawer. It says when a drawing cannot be read beyond doubt."""
