"""Large rasters for `drone.py`, patched together from real 4K frames, so that they compress and detect like photos."""

import itertools
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling

from labelstudio_lite import imagery

METRES = 0.045
"""To a pixel. The frames' cars are about 100 pixels long."""
PATCH = 2048


def orthomosaic(file: Path, side: int, frames: Path, compress: str = "jpeg", overviews: bool = True) -> Path:
    """A tiled GeoTIFF in UTM. Its corners are no-data, as a flight's are."""
    if file.exists():
        return file
    photos, random = [imagery.load(photo) for photo in sorted(frames.glob("*.jpg"))], np.random.default_rng(side)
    place = {"crs": "EPSG:32652", "transform": rasterio.Affine(METRES, 0, 290_000, 0, -METRES, 4_140_000)}
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "bigtiff": "yes", "num_threads": "all_cpus"}
    coding = {"photometric": "ycbcr", "jpeg_quality": 90} if compress == "jpeg" else {"predictor": 2, "zlevel": 1}
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}")
    options = place | layout | coding | {"compress": compress, "dtype": "uint8", "nodata": 0}
    with rasterio.open(partial, "w", "GTiff", side, side, 3, **options) as raster:
        for top, left in itertools.product(range(0, side, PATCH), repeat=2):
            photo = photos[random.integers(len(photos))]
            y, x = (random.integers(length - PATCH) for length in photo.shape[:2])
            patch = np.rot90(photo[y : y + PATCH, x : x + PATCH], random.integers(4))[: side - top, : side - left]
            inside = np.hypot(*(np.add((left, top), PATCH / 2) / side - 0.5)) < 0.6
            window = (top, top + patch.shape[0]), (left, left + patch.shape[1])
            raster.write(patch.transpose(2, 0, 1) * inside, window=window)
        if overviews:
            raster.build_overviews([2**n for n in range(1, 9) if side >> n >= 256], Resampling.average)
    return partial.rename(file)


def png(file: Path, source: Path) -> Path:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with rasterio.Env(GDAL_PAM_ENABLED="NO"):
            rasterio.shutil.copy(source, partial := file.with_name(f".{file.name}"), driver="PNG", zlevel=3)
        partial.rename(file)
    return file
