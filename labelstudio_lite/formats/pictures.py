"""Finding the picture that a label file speaks of."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats.label_set import LABEL_FOLDER, PICTURE_FOLDER, Part, split_of
from labelstudio_lite.imagery import is_image, list_images
from labelstudio_lite.labels.dataset import without_suffix

_ROOTED = re.compile(r"/|[A-Za-z]+:")


def is_remote(written: str) -> bool:
    """Merely looking at a network path would log in to that machine on Windows."""
    return written.replace("\\", "/").startswith("//") or "://" in written


def relative_name(written: str) -> str:
    """A name from a label file, with forward slashes and nothing that leads out of a folder."""
    parts = re.sub(r"^[A-Za-z]+:(?=/)", "", written.strip().replace("\\", "/")).split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


class PictureFinder:
    """Looks in the usual places around the labels, or only below `folder` if one is given."""

    def __init__(self, folder: Path | None, meant: Mapping[Path, str] | None = None) -> None:
        if folder is not None and not folder.is_dir():
            raise InputError(folder, "there is no such folder of pictures")
        self._folder, self._meant = folder, {} if folder else meant or {}
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._places: dict[tuple[Path, str, str, str], list[Path]] = {}
        self._used: set[Path] = set()

    def find(self, part: Part, written: str, subset: str = "") -> Path | None:
        """The picture of a name, with or without folders and extension, in a label file of `part`."""
        parent, _, name = written.strip().replace("\\", "/").rpartition("/")
        key = (part.folder, part.split, subset, parent)
        if key not in self._places:
            self._places[key] = list(filter(self._listing, dict.fromkeys(self._candidates(part, parent, subset))))
        stem = _key(name)
        for folder in self._places[key]:
            if found := self._listings[folder].get(stem):
                self._used.add(folder)
                exact = (other for wanted in (str, str.casefold) for other in found if wanted(other) == wanted(name))
                return folder / (found[0] if len(found) == 1 else next(exact, found[0]))
        if self._folder and len(anywhere := self._everything.get(stem, [])) == 1:
            return self._folder / anywhere[0]
        return None

    def find_meant(self, part: Part, written: str) -> Path | None:
        """As `find`, but among the pictures that the labels are meant for, if those are known."""
        if not self._meant:
            return self.find(part, written)
        alike = self._meant_by_stem.get(_key(written.rpartition("/")[2]), [])
        exact = [file for file in alike if self._meant[file] == written]
        return found[0] if len(found := exact or alike) == 1 else None

    def all_meant(self, part: Part) -> Mapping[Path, str]:
        """Every picture that labels in ground coordinates may lie on, with its name."""
        if self._folder:
            return {self._folder / name: name for names in self._everything.values() for name in names}
        if self._meant:
            return self._meant
        folder = next(filter(self._listing, _around(part)), part.folder)
        return {folder / name: name for names in self._listing(folder).values() for name in names}

    def count_beside(self) -> int:
        """How many pictures lie in the folders where any was found."""
        return sum(len(names) for folder in self._used for names in self._listings[folder].values())

    def _candidates(self, part: Part, parent: str, subset: str) -> Iterator[Path]:
        if self._folder:
            nested = [self._folder / part.prefix, self._folder]
            bases = [*_split_folders(self._folder, part.split, part.prefix), *nested]
        else:
            if parent and not is_remote(parent) and not _ROOTED.match(parent):
                yield Path(os.path.normpath(part.folder / parent))
            bases = list(_around(part))
        bases[:0] = [base / relative_name(subset) for base in bases] if subset else []
        folders = relative_name(parent + "/").split("/") if parent else []
        for start in range(len(folders) + 1):
            yield from (base.joinpath(*folders[start:]) for base in bases)
        if not self._folder and not is_remote(parent) and Path(parent).is_absolute():
            yield Path(parent)

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            try:
                names = sorted(filter(is_image, os.listdir(folder)))  # noqa: PTH208
            except (OSError, ValueError):
                names = []
            self._listings[folder] = _by_stem(names)
        return self._listings[folder]

    @cached_property
    def _meant_by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for file in self._meant:
            found.setdefault(_key(file.name), []).append(file)
        return found

    @cached_property
    def _everything(self) -> dict[str, list[str]]:
        return _by_stem(list_images(self._folder) if self._folder else [])


def _key(name: str) -> str:
    """Whatever the extension and the case, and with accents either joined or apart, as macOS stores them."""
    return unicodedata.normalize("NFC", without_suffix(name)).casefold()


def _by_stem(names: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(_key(name.rpartition("/")[2]), []).append(name)
    return found


def _around(part: Part) -> Iterator[Path]:
    """The folders that may hold a part's pictures, the likeliest first."""
    yield part.folder
    parts = part.folder.parts
    last = max((index for index, name in enumerate(parts) if LABEL_FOLDER.fullmatch(name)), default=0)
    home, below = (Path(*parts[:last]), "/".join(parts[last + 1 :])) if last else (part.folder.parent, "")
    siblings = _subfolders(home)
    named = [folder for folder in (*_subfolders(part.folder), *siblings) if PICTURE_FOLDER.fullmatch(folder.name)]
    for folder in named:
        yield from _split_folders(folder, part.split, below)
        yield folder / below
    yield from _split_folders(part.folder, part.split, "")
    if last:
        yield from _split_folders(home, part.split, below)
        yield home / below
        yield from (folder / below for folder in siblings if not split_of(folder.name))
        if not named and parts[last] == "Annotations":  # two VOC label sets often share one copy of the pictures
            yield from (folder / "JPEGImages" / below for folder in _subfolders(home.parent))


def _split_folders(folder: Path, split: str, below: str) -> list[Path]:
    children = [child for child in _subfolders(folder) if split_of(child.name) == split] if split else []
    return [child / inner / below for child in children for inner in ("", "images")]


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return sorted(folder / entry.name for entry in entries if entry.is_dir() and entry.name[0] != ".")
    except OSError:
        return []
