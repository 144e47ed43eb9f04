"""Outlines from clicks and rough boxes, with SAM 2. `client` is the window's side; the rest runs in the worker."""
