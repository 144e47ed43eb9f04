"""Labels to GeoJSON and back: what GDAL's `ogrinfo` reads, how far the corners move, and how long it takes."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import rasterio

import labelstudio_lite as lsl
from labelstudio_lite import formats
from labelstudio_lite.geometry.boxes import corners_from_xywha

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "deepforest_geotiff"
MANY = 100_000
TURNED = rasterio.Affine(0.016, 0.012, 404200, 0.012, -0.016, 3285100)
"""2 cm to a pixel, turned by 37°."""


def measure(scratch: Path) -> dict[str, float]:
    """The real tree crowns, then generated rotated boxes on a raster with a rotated geotransform."""
    folder = scratch / "geojson"
    folder.mkdir(parents=True, exist_ok=True)
    size = (40_000, 40_000)
    with rasterio.open(
        folder / "turned.tif", "w", "GTiff", *size, 1, "EPSG:32617", TURNED, "uint8", tiled=True, sparse_ok=True
    ):
        pass  # only its place matters
    xywha = np.random.default_rng(0).uniform((0, 0, 20, 20, -180), (*size, 200, 200, 180), (MANY, 5))
    image = lsl.ImageRecord("turned.tif", size, folder / "turned.tif")
    turned = lsl.Dataset.from_images([(image, lsl.Shapes.rotated(corners_from_xywha(xywha), "car"))])
    return _trip("real", formats.read(DATA), DATA, folder) | _trip("rotated", turned, folder, folder)


def _trip(name: str, dataset: lsl.Dataset, pictures: Path, folder: Path) -> dict[str, float]:
    file, start = folder / f"{name}.geojson", time.perf_counter()
    lsl.export(dataset, file, "geojson", overwrite=True)
    written = time.perf_counter()
    back = formats.read(file, images=pictures).shapes
    figures = {
        "write_s": written - start,
        "read_s": time.perf_counter() - written,
        "shapes": len(dataset.shapes),
        "same_kind": int((back.kind == dataset.shapes.kind).sum()),
        "error_px": float(np.abs(back.corners - dataset.shapes.corners).max()),
    }
    if shutil.which("ogrinfo"):
        told = subprocess.run(["ogrinfo", "-so", "-al", file], capture_output=True, text=True, check=True).stdout
        figures["ogrinfo_features"] = int(re.findall(r"Feature Count: (\d+)", told)[0])
    return {f"geojson_{name}_{key}": value for key, value in figures.items()}
