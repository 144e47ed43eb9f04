"""Pure functions on arrays.

Coordinates are float64 pixels of the upright image, y down, with the origin at the outer corner of the first pixel.
"""
