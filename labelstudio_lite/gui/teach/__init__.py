"""Teaching a model from the window."""
