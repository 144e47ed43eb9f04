"""A folder of pictures with its classes, its layers of shapes, and their history."""

from labelstudio_lite.workflows.project.project import Project

__all__ = ["Project"]
