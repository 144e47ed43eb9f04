"""Generated rasters, and photos with a place on the Earth."""

import cv2
import numpy as np
import rasterio
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from rasterio import Affine
from rasterio.enums import Resampling

UTM = ("EPSG:32617", Affine(0.1, 0, 404200, 0, -0.1, 3285100))
PLACES = {
    "utm": UTM,
    "turned": ("EPSG:32734", Affine(0.016, 0.012, 261000, 0.012, -0.016, 6243000)),
    "sheared, south up": ("EPSG:25832", Affine(0.05, 0.01, 500000, 0.02, 0.08, 5400000)),
    "feet": ("EPSG:2263", Affine(0.5, 0, 988000, 0, -0.5, 215000)),
    "geographic": ("EPSG:4326", Affine(1e-6, 0, 24.9, 0, -1e-6, 60.2)),
    "web mercator": ("EPSG:3857", Affine(0.2, 0, 2776000, 0, -0.2, 8437000)),
    "another datum": ("EPSG:27700", Affine(0.005, 0, 530000, 0, -0.005, 180000)),
    "antimeridian": ("EPSG:32760", Affine(1, 0, 819600, 0, -1, 8140300)),
    "antimeridian in degrees": ("EPSG:4326", Affine(1e-5, 0, 179.998, 0, -1e-5, -16.8)),
    "antarctic": ("EPSG:3031", Affine(0.5, 0, 310000, 0, -0.5, -1280000)),
}


def geotiff(path, crs=UTM[0], transform=UTM[1], size=(400, 300), **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", "GTiff", *size, 1, crs, transform, "uint8", compress="deflate") as raster:
        raster.write(np.full((1, size[1], size[0]), 90, np.uint8))
        raster.update_tags(**tags)
    return path


def drone_photo(path, size=(400, 300), pitch="-90.0", height="+100.0", orientation=1, **tags):
    """A lens of 24 mm on a 4:3 sensor, over Buenos Aires. `tags` are further EXIF tags by name."""
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    given = {"FocalLengthIn35mmFilm": 24, "ExifImageWidth": 400, "ExifImageHeight": 300} | tags
    exif.get_ifd(IFD.Exif).update({Base[name]: value for name, value in given.items() if value is not None})
    sides = {GPS.GPSLatitudeRef: "S", GPS.GPSLongitudeRef: "W"}
    exif.get_ifd(IFD.GPSInfo).update(sides | {GPS.GPSLatitude: (34, 36, 0), GPS.GPSLongitude: (58, 22, 30)})
    dji = {"GimbalPitchDegree": pitch, "RelativeAltitude": height}
    xmp = " ".join(f'drone-dji:{name}="{value}"' for name, value in dji.items() if value is not None)
    Image.new("RGB", size, "grey").save(path, exif=exif, xmp=f"<rdf:Description {xmp}/>".encode())
    return path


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
