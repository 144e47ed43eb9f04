"""The one loader, so that canvas, models and exports all see the same upright pixels."""

from labelstudio_lite.imagery.folders import common_folder, is_image, list_images
from labelstudio_lite.imagery.loading import Header, load, read_header, upright_transform

__all__ = ["Header", "common_folder", "is_image", "list_images", "load", "read_header", "upright_transform"]
