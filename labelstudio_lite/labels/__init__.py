"""The values that every other layer passes around: shapes, classes, images and datasets."""

from labelstudio_lite.labels.classes import LabelClass
from labelstudio_lite.labels.dataset import Dataset, ImageRecord
from labelstudio_lite.labels.pairing import pair_images, pair_names, place_images, with_class_names
from labelstudio_lite.labels.shapes import Flag, Kind, Origin, ShapeName, Shapes

__all__ = [
    "Dataset",
    "Flag",
    "ImageRecord",
    "Kind",
    "LabelClass",
    "Origin",
    "ShapeName",
    "Shapes",
    "pair_images",
    "pair_names",
    "place_images",
    "with_class_names",
]
