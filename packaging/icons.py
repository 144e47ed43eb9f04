"""The icon as pictures, drawn from resources/icon.svg."""

import struct
from pathlib import Path

from product import Product
from tools import run

SIZES = (16, 24, 32, 48, 64, 128, 256)


def png(product: Product, size: int, file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    run("rsvg-convert", "-w", str(size), "-o", file, product.source / "resources/icon.svg")
    return file


def ico(product: Product, file: Path) -> Path:
    pictures = [png(product, size, file.with_suffix(".png")).read_bytes() for size in SIZES]
    index, offset = struct.pack("<3H", 0, 1, len(SIZES)), 6 + 16 * len(SIZES)
    for size, picture in zip(SIZES, pictures, strict=True):
        index += struct.pack("<4B2H2I", size % 256, size % 256, 0, 0, 1, 32, len(picture), offset)
        offset += len(picture)
    file.write_bytes(b"".join([index, *pictures]))
    return file


def banner(product: Product, file: Path) -> None:
    """For the side of the installer's last page, at twice its size to suit dense screens."""
    icon = png(product, 240, file.with_suffix(".png"))
    run(
        "convert",
        icon,
        "-background",
        "#1f6fe5",
        "-gravity",
        "center",
        "-extent",
        "328x628",
        "-alpha",
        "off",
        f"BMP3:{file}",
    )
