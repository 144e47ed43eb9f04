"""Every format, by the name that `--from` and `--format` take. A format's module is imported on first use."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Literal, TypeVar

from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Kind


@dataclass(frozen=True)
class Reader:
    title: str
    module: str
    suffix: str
    unit: Literal["image", "class", "dataset"] = "image"
    """What one file holds."""
    variant_of: str = ""
    """The format that is recognised in its place, and whose reader tells the variants apart."""
    on_request: bool = False
    """Its rows could mean several things, so it is read only when named."""

    def load(self) -> ModuleType:
        return import_module(f"labelstudio_lite.formats.readers.{self.module}")


@dataclass(frozen=True)
class Writer:
    title: str
    module: str
    kinds: tuple[Kind, ...] = tuple(Kind)
    """The shapes that it holds. Any other becomes the last of these."""
    pictures: str = "images"
    """The folder of the pictures, or empty if the format has no place for them."""
    by_stem: bool = True
    """Labels find their picture by its name without the extension."""
    needs_size: bool = False
    regions: bool = False
    """It can mark crowds and ignored regions, which otherwise would pass for objects."""
    file_suffix: str = ""
    """A destination with this ending is the one file written."""

    def load(self) -> ModuleType:
        return import_module(f"labelstudio_lite.formats.writers.{self.module}")


READERS = {
    "yolo": Reader("YOLO", "yolo", ".txt"),
    "yolo-obb": Reader("YOLO OBB", "yolo", ".txt", variant_of="yolo"),
    "yolo-seg": Reader("YOLO segment", "yolo", ".txt", variant_of="yolo"),
    "coco": Reader("COCO", "coco", ".json", "dataset"),
    "coco-results": Reader("COCO results", "coco", ".json", "dataset"),
    "dota": Reader("DOTA", "dota", ".txt"),
    "dota-task1": Reader("DOTA Task 1 results", "dota_results", ".txt", "class"),
    "dota-task2": Reader("DOTA Task 2 results", "dota_results", ".txt", "class"),
    "visdrone": Reader("VisDrone", "visdrone", ".txt"),
    "voc": Reader("Pascal VOC", "voc", ".xml"),
    "labelme": Reader("LabelMe", "labelme", ".json"),
    "cvat": Reader("CVAT", "cvat", ".xml", "dataset"),
    "oid": Reader("OIDv4 rows (name left top right bottom)", "named_rows", ".txt"),
    "plain": Reader("Plain rows (name [score] left top width height)", "named_rows", ".txt", on_request=True),
}

_BOX, _ROTATED, _POLYGON = Kind
WRITERS = {
    "yolo": Writer("YOLO boxes", "yolo", (_BOX,)),
    "yolo-obb": Writer("YOLO rotated boxes (OBB)", "yolo", (_ROTATED,)),
    "yolo-seg": Writer("YOLO polygons (segment)", "yolo", (_POLYGON,)),
    "coco": Writer("COCO", "coco", by_stem=False, regions=True, file_suffix=".json"),
    "coco-results": Writer("COCO results list", "coco", pictures="", by_stem=False, file_suffix=".json"),
    "dota": Writer("DOTA", "dota", (_ROTATED,), regions=True),
    "dota-task1": Writer("DOTA Task 1 results (rotated)", "dota_results", (_ROTATED,), pictures=""),
    "dota-task2": Writer("DOTA Task 2 results (upright)", "dota_results", (_BOX,), pictures=""),
    "voc": Writer("Pascal VOC", "voc", (_ROTATED, _BOX), pictures="JPEGImages", regions=True),
    "labelme": Writer("LabelMe", "labelme", regions=True),
    "masks": Writer("PNG masks, by class (semantic)", "masks", needs_size=True, regions=True),
    "masks-instance": Writer("PNG masks, by object (instance)", "masks", needs_size=True, regions=True),
    "coco-panoptic": Writer("PNG masks, COCO panoptic", "masks", needs_size=True, regions=True),
    "crops": Writer("Object crops in class folders", "crops", pictures=""),
    "csv": Writer(
        "CSV with x, y, w, h, angle", "csv", (_BOX, _ROTATED), pictures="", by_stem=False, file_suffix=".csv"
    ),
}

Entry = TypeVar("Entry", Reader, Writer)


def known_name(name: str, table: Mapping[str, Entry]) -> str:
    """The registry's spelling of a format's name."""
    key = name.strip().lower().replace("_", "-")
    if key not in table:
        raise Error(f"There is no format {name} here. Choose from: {', '.join(table)}.")
    return key
