"""Label files in and out. Each format is a module of `readers` or `writers` and one line of `registry`."""

from labelstudio_lite.formats.discovery import find
from labelstudio_lite.formats.label_set import LabelSet
from labelstudio_lite.formats.opening import read
from labelstudio_lite.formats.registry import READERS, WRITERS

__all__ = ["READERS", "WRITERS", "LabelSet", "find", "read"]
