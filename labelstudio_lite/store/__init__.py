"""A project as one SQLite file."""

from labelstudio_lite.store.store import Store

__all__ = ["Store"]
