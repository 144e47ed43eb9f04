"""One widget with three layers: the picture, cached tiles of shapes, and live vectors on top."""
