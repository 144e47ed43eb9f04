"""The Model panel: pre-labelling, and shapes from one click."""
