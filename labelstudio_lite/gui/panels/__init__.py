"""The panels that belong to editing."""
