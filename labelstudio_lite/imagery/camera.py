"""What a drone's photo says of where and how it was taken, in EXIF and in DJI's XMP."""

import logging
import math
import re
import struct
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

MAX_TILT = 5
"""Degrees from straight down."""
MIN_HEIGHT = 3
"""Metres. Lower, the barometer's drift and any slope outweigh the height itself."""
_DJI = re.compile(rb"""drone-dji:(\w+)\s*(?:=\s*["']|>)([^"'<]*)""")
_MILLIMETRES = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_CUT_FRAMES = {(4864, 3648): 32.0, (5472, 3078): 36.0}
"""The width on 35 mm film of the 4:3 and 16:9 photos that DJI cuts from its 3:2 sensors."""


@dataclass(frozen=True)
class Camera:
    position: tuple[float, float] | None
    """Longitude and latitude."""
    height: float | None
    """Metres above the place of take-off."""
    altitude: float | None
    """Metres above the sea."""
    pitch: float | None
    """Degrees: -90 is straight down. Some drones write 0 whatever the gimbal does."""
    resolution: float | None
    """Metres to a pixel, if the ground is flat and level with the place of take-off."""
    caveat: str
    """What the resolution assumes, or why there is none."""


def read_camera(path: Path) -> Camera | None:
    """None if the picture tells nothing of its place, or cannot be read."""
    warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")  # about broken tags
    logging.getLogger("PIL.TiffImagePlugin").setLevel(logging.CRITICAL)  # about bands that it could not decode
    try:
        with Image.open(path, formats=("JPEG", "PNG", "WEBP", "TIFF")) as picture:
            size, xmp, (exif, gps) = picture.size, picture.info.get("xmp"), _tags(picture)
    except (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, ArithmeticError):
        return None
    xmp = xmp if isinstance(xmp, bytes) else b""
    dji = {name.decode(): _number(value) for name, value in _DJI.findall(xmp)}
    position, height, pitch = _position(gps), dji.get("RelativeAltitude"), dji.get("GimbalPitchDegree")
    if position is None and height is None and pitch is None:
        return None
    altitude = _number(gps.get(GPS.GPSAltitude))
    if altitude and gps.get(GPS.GPSAltitudeRef) in (1, b"\1"):
        altitude = -altitude
    # Long side first, since an editor may have turned the pixels and left the tags.
    stated = [_number(exif.get(tag)) or 0 for tag in (Base.ExifImageWidth, Base.ExifImageHeight)]
    long, short = sorted(stated if min(stated) > 0 else size, reverse=True)
    focal = _focal_pixels(exif, dji, long, short)
    resolution = None
    if pitch is None:
        caveat = "the camera's angle is not recorded"
    elif abs(pitch + 90) > MAX_TILT:
        caveat = "the view is not straight down"
    elif height is None:
        caveat = "the height above the ground is not recorded"
    elif not MIN_HEIGHT <= height < 20_000:
        caveat = "the height above take-off does not tell the height above the ground"
    elif (_number(exif.get(Base.DigitalZoomRatio)) or 1) > 1.01:
        caveat = "digital zoom was used"
    elif abs(short * max(size) / long - min(size)) > 1.5 or re.search(rb'HasCrop(="|>)True', xmp):
        caveat = "the photo has been cropped"
    elif focal is None or not 0.1 < focal / long < 100:
        caveat = "the lens is not recorded"
    else:
        resolution = height / focal * long / max(size)
        caveat = "the ground is flat and level with the place of take-off"
        caveat += "" if long == max(size) else ", and that this copy was resized but not cropped"
    return Camera(position, height, altitude, pitch, resolution, caveat)


def _tags(picture: Image.Image) -> tuple[Mapping[int, Any], Mapping[int, Any]]:
    if picture.format == "PNG" and "exif" not in picture.info:  # Pillow would decode it all in search of them
        return {}, {}
    try:
        exif = picture.getexif()
        return exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    except (IndexError, KeyError, TypeError, ValueError, SyntaxError, struct.error):
        return {}, {}


def _number(value: Any) -> float | None:
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError, ZeroDivisionError):
        return None


def _position(gps: Mapping[int, Any]) -> tuple[float, float] | None:
    def degrees(tag: int, side: int, negative: str) -> float:
        value = sum(float(part) / 60**place for place, part in enumerate(gps[tag]))
        return -abs(value) if str(gps.get(side)).upper().startswith(negative) else value

    try:
        lon = degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W")
        lat = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S")
    except (KeyError, TypeError, ValueError, ArithmeticError):
        return None
    return (lon, lat) if abs(lon) <= 180 and abs(lat) <= 90 and (lon or lat) else None  # zeros mean no fix


def _focal_pixels(exif: Mapping[int, Any], dji: Mapping[str, float | None], long: float, short: float) -> float | None:
    """The focal length in pixels of the photo as it was taken, from the most exact source."""
    if calibrated := dji.get("CalibratedFocalLength"):
        return calibrated
    focal, density = _number(exif.get(Base.FocalLength)), _number(exif.get(Base.FocalPlaneXResolution))
    if focal and density and (unit := _MILLIMETRES.get(exif.get(Base.FocalPlaneResolutionUnit, 2))):
        return focal * density / unit
    if equivalent := _number(exif.get(Base.FocalLengthIn35mmFilm)):
        # Equivalence goes by the sensor's diagonal, and a 16:9 photo is the full width of a 4:3 sensor.
        width = 36.0 if abs(long / short - 1.5) < 0.02 else 34.6
        return equivalent * long / _CUT_FRAMES.get((round(long), round(short)), width)
    return None
