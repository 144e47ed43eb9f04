"""A JPEG's size and orientation from its segments alone, for readers that look at thousands of pictures.

Pillow also unpacks every table and each frame of an MPO, which takes most of the time of reading a label set.
"""

import struct
from pathlib import Path
from typing import BinaryIO

from labelstudio_lite.imagery.headers import Header, read_header

_FRAMES = (0xFFC0, 0xFFC1, 0xFFC2)
_APP1, _SCAN = 0xFFE1, 0xFFDA
_ORIENTATION, _SHORT = 0x0112, 3
_MAX_SEGMENTS = 200


def quick_header(path: Path) -> Header:
    """The same as `read_header`, which is left to judge whatever is not an ordinary JPEG."""
    try:
        with open(path, "rb", buffering=4096) as file:  # noqa: PTH123
            header = _scan(file) if file.read(2) == b"\xff\xd8" else None
    except (OSError, LookupError, struct.error):
        header = None
    return header or read_header(path)


def _scan(file: BinaryIO) -> Header | None:
    size, orientation = None, None
    for _ in range(_MAX_SEGMENTS):
        marker, length = struct.unpack(">HH", file.read(4))
        if marker == _SCAN:
            return size and Header(size, orientation or 1)
        if not 0xFFC0 <= marker < 0xFFFF or length < 2:
            break
        body = file.read(length - 2)
        if marker in _FRAMES:
            bits, height, width = struct.unpack_from(">BHH", body)
            size = (width, height) if bits == 8 and width and height else None
        elif marker == _APP1 and body.startswith(b"Exif\0\0") and orientation is None:
            orientation = _orientation(body[6:])
        elif marker == _APP1 and b"tiff:Orientation" in body and not orientation:
            break  # Pillow takes it from the XMP
    return None


def _orientation(exif: bytes) -> int:
    """0 where there is none."""
    order = {b"II*\0": "<", b"MM\0*": ">"}[exif[:4]]
    (start,) = struct.unpack_from(f"{order}I", exif, 4)
    (count,) = struct.unpack_from(f"{order}H", exif, start)
    for tag, kind, values, value in struct.iter_unpack(f"{order}HHIH2x", exif[start + 2 : start + 2 + 12 * count]):
        if tag == _ORIENTATION:
            if (kind, values) != (_SHORT, 1) or not 1 <= value <= 8:
                raise LookupError
            return int(value)
    return 0
