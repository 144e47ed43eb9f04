"""Label drone imagery and inspect a detector's predictions."""

__version__ = "0.1.0"
