"""Detectors and their training. Whatever needs torch runs in the worker process, and is named to it as text."""
