"""Generated GeoTIFFs."""

import cv2
import numpy as np
import rasterio
from rasterio.enums import Resampling


def texture(size, seed=0):
    """Smooth colours that are never black."""
    noise = np.random.default_rng(seed).integers(30, 255, (size[1] // 24, size[0] // 24, 3), dtype=np.uint8)
    return cv2.resize(noise, size, interpolation=cv2.INTER_LINEAR)


def write_raster(file, pixels, *, tiled=True, overviews="", mask=None, names=(), metres=0.1, **options):
    """`overviews` puts them inside the file, and `beside` into a `.ovr`."""
    height, width, count = pixels.shape
    options |= {"crs": "EPSG:32633", "transform": rasterio.Affine(metres, 0, 500_000, 0, -metres, 5_000_000)}
    with rasterio.open(file, "w", "GTiff", width, height, count, dtype=pixels.dtype, tiled=tiled, **options) as raster:
        raster.write(pixels.transpose(2, 0, 1))
        if names:
            raster.descriptions = names
        if mask is not None:
            raster.write_mask(mask)
    if overviews in ("overviews", "beside"):
        with rasterio.Env(TIFF_USE_OVR=overviews == "beside"), rasterio.open(file, "r+") as raster:
            raster.build_overviews([2, 4, 8], Resampling.average)
    return file
