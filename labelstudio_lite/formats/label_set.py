"""A set of label files that belong together, and what the names of its folders say."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from labelstudio_lite.formats.registry import READERS

SPLITS = ("train", "val", "test")
LABEL_FOLDER = re.compile(r"(labels?|labeltxt|annotations?|anns?|annfiles)([-_. ].*)?|.*[-_]labels", re.IGNORECASE)
PICTURE_FOLDER = re.compile(r"images?|imgs?|jpegimages|pictures|photos", re.IGNORECASE)
_SPLIT = re.compile(
    r"(?:^|(?<=[-_. ]))(train|val|test)(?:ing|id|idation)?(?:20\d\d)?(?:-dev|-challenge|_data)?$", re.IGNORECASE
)


@dataclass(frozen=True)
class Part:
    """The label files of one folder."""

    folder: Path
    names: tuple[str, ...]
    prefix: str = ""
    """What stands before the names of its images: empty, or folders that end in a slash."""
    split: str = ""


@dataclass(frozen=True)
class LabelSet:
    path: Path
    """The file, or the folder that holds all of its files."""
    format: str
    parts: tuple[Part, ...] = field(default=(), repr=False)
    place: str = ""
    """Its path as seen from where the search began."""
    manifest: Path | None = None
    """The `data.yaml`, `obj.data` or image list that it was opened by."""

    @property
    def file_count(self) -> int:
        return sum(len(part.names) for part in self.parts)

    @property
    def is_results(self) -> bool:
        """Whether its format holds only predictions."""
        return self.format in ("coco-results", "dota-task1", "dota-task2")

    @property
    def home(self) -> Path:
        """The dataset's own folder, also where all labels lie in one flight's folder, as in `x/labels/train/flight`."""
        top = self.path if self.path.is_dir() else self.path.parent
        labels = next((folder for folder in (top, *top.parents) if LABEL_FOLDER.fullmatch(folder.name)), top)
        paired = any((labels.parent / name).is_dir() for name in ("images", "JPEGImages"))
        return home_of(labels if paired else top)

    @property
    def title(self) -> str:
        count = f", {self.file_count:,} files" if self.file_count > 1 else ""
        return f"{self.place or self.path.name}: {READERS[self.format].title}{count}"


def split_of(*names: str) -> str:
    """The split that the last telling name stands for, such as `valid`, `train2017` or `VisDrone2019-DET-val`."""
    return next((found[1].lower() for name in reversed(names) if (found := _SPLIT.search(name))), "")


def without_split(name: str) -> str:
    return _SPLIT.sub("", name)


def is_layout(name: str) -> bool:
    """Whether a folder's name only says what it holds, so that it is no part of an image's name."""
    return bool(PICTURE_FOLDER.fullmatch(name) or name.lower() == "labels" or _SPLIT.fullmatch(name))


def home_of(folder: Path) -> Path:
    """The dataset's own folder: `x` for `x/labels/train` and for `x/valid/labelTxt`."""
    for _ in range(2):
        if LABEL_FOLDER.fullmatch(folder.name) or split_of(folder.name):
            folder = folder.parent
    return folder
