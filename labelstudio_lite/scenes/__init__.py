"""Generated drone views of a town, with exact labels: training data, test data and the demo flight."""

from labelstudio_lite.scenes.generate import Scene, generate_flight, generate_scene

__all__ = ["Scene", "generate_flight", "generate_scene"]
