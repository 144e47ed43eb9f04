"""The one loader, so that canvas, models and exports all see the same upright pixels."""

from labelstudio_lite.imagery.folders import common_folder, is_image, list_images
from labelstudio_lite.imagery.headers import Header, read_header, upright_transform
from labelstudio_lite.imagery.loading import is_large, load, open_picture
from labelstudio_lite.imagery.pictures import Picture

__all__ = [
    "Header",
    "Picture",
    "common_folder",
    "is_image",
    "is_large",
    "list_images",
    "load",
    "open_picture",
    "read_header",
    "upright_transform",
]
