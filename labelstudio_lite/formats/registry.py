"""Every format, by the name that `--from` and `--format` take. A format's module is imported on first use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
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
    other_suffix: str = ""

    @property
    def suffixes(self) -> tuple[str, ...]:
        return (self.suffix, self.other_suffix) if self.other_suffix else (self.suffix,)

    def load(self) -> ModuleType:
        return import_module(f"labelstudio_lite.formats.readers.{self.module}")


@dataclass(frozen=True)
class Writer:
    title: str
    module: str
    kinds: tuple[Kind, ...] = tuple(Kind)
    """The shapes that it holds. Any other becomes the last of these."""
    pictures: str | None = "images/{split}"
    """The folder of the pictures, or None if the format has no place for them."""
    by_stem: bool = True
    """Labels find their picture by its name without the extension."""
    fractions: bool = False
    """Its coordinates are fractions of the picture's size."""
    needs_size: bool = False
    needs_val: bool = False
    """Its trainer wants a val set, so a dataset without a split gets one."""
    plain_pictures: bool = False
    """Its trainer reads only 8-bit pictures of some size."""
    regions: bool = False
    """It can mark crowds and ignored regions, which otherwise would pass for objects."""
    file_suffixes: tuple[str, ...] = ()

    def is_one_file(self, dest: Path) -> bool:
        """Whether a destination's ending makes it the one file written."""
        return dest.suffix.lower() in self.file_suffixes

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
    "geojson": Reader("GeoJSON", "geojson", ".geojson", "dataset", other_suffix=".json"),
    "oid": Reader("OIDv4 rows (name left top right bottom)", "named_rows", ".txt"),
    "plain": Reader("Plain rows (name [score] left top width height)", "named_rows", ".txt", on_request=True),
}

_BOX, _ROTATED, _POLYGON = Kind
_yolo = partial(Writer, module="yolo", fractions=True, needs_val=True, plain_pictures=True)
_masks = partial(Writer, module="masks", needs_size=True, regions=True)
WRITERS = {
    "yolo": _yolo("YOLO boxes", kinds=(_BOX,)),
    "yolo-obb": _yolo("YOLO rotated boxes (OBB)", kinds=(_ROTATED,)),
    "yolo-seg": _yolo("YOLO polygons (segment)", kinds=(_POLYGON,)),
    "coco": Writer("COCO", "coco", by_stem=False, regions=True, file_suffixes=(".json",)),
    "coco-results": Writer("COCO results list", "coco", pictures=None, by_stem=False, file_suffixes=(".json",)),
    "dota": Writer("DOTA", "dota", (_ROTATED,), "{split}/images", regions=True),
    "dota-task1": Writer("DOTA Task 1 results (rotated)", "dota_results", (_ROTATED,), None),
    "dota-task2": Writer("DOTA Task 2 results (upright)", "dota_results", (_BOX,), None),
    "voc": Writer("Pascal VOC", "voc", (_ROTATED, _BOX), "JPEGImages", regions=True),
    "labelme": Writer("LabelMe", "labelme", pictures="{split}", regions=True),
    "masks": _masks("PNG masks, by class (semantic)"),
    "masks-instance": _masks("PNG masks, by object (instance)"),
    "coco-panoptic": _masks("PNG masks, COCO panoptic"),
    "crops": Writer("Object crops in class folders", "crops", pictures=None),
    "csv": Writer("CSV table", "csv", (_BOX, _ROTATED), None, by_stem=False, regions=True, file_suffixes=(".csv",)),
    "geojson": Writer(
        "GeoJSON, for GIS",
        "geojson",
        pictures=None,
        by_stem=False,
        regions=True,
        file_suffixes=(".geojson", ".json"),
    ),
}

Entry = TypeVar("Entry", Reader, Writer)


def known_name(name: str, table: Mapping[str, Entry]) -> str:
    """The registry's spelling of a format's name."""
    key = name.strip().lower().replace("_", "-")
    if key not in table:
        raise Error(f"There is no format {name} here. Choose from: {', '.join(table)}.")
    return key
