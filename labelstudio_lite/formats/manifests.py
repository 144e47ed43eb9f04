"""The small files that name a dataset's classes and list its images: `data.yaml`, `obj.data`, `classes.txt`."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats.label_set import SPLITS, split_of
from labelstudio_lite.formats.parsing import MAX_DEPTH, MAX_SETTINGS_BYTES, Sample, read_text, read_yaml
from labelstudio_lite.formats.pictures import is_remote
from labelstudio_lite.imagery import is_image

MAX_CLASSES = 100_000
MANIFEST = re.compile(r".*\.(ya?ml|data|names|labels)|_?(classes|labels|names|predefined_classes)\.txt", re.IGNORECASE)
_YAML = (".yaml", ".yml")
_NAMES_IN_YAML = re.compile(r"""(^|[{,\r])[ \t]*["']?(names|nc|\d+)["']?\s*:""", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Manifest:
    path: Path
    names: list[str] = field(default_factory=list)
    """In the order of their YOLO numbers. Empty if the file gives none."""
    members: tuple[tuple[str, Path], ...] = ()
    """Each split's folders of pictures, or its lists of them."""
    task: str = ""
    """`detect`, `obb`, `segment` or `pose`, where the file says."""


def read_manifest(path: Path) -> Manifest:
    suffix = path.suffix.lower()
    if suffix in _YAML:
        return _from_yaml(path)
    if is_image_list(Sample(path)):
        return Manifest(path, members=((split_of(path.stem), path),))
    lines = [line.strip() for line in read_text(path, MAX_SETTINGS_BYTES).splitlines()]
    if suffix != ".data":
        return Manifest(path, [line for line in lines if line])
    settings = {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
    files = {key: found for key, value in settings.items() if value and (found := locate(value, [path.parent]))}
    names = read_text(files["names"], MAX_SETTINGS_BYTES).splitlines() if "names" in files else []
    members = tuple((split_of(key), found) for key, found in files.items() if split_of(key))
    return Manifest(path, [name.strip() for name in names if name.strip()], members)


def nearest_manifests(folders: Iterable[Path], home: Path) -> list[Manifest]:
    """For each folder of labels, the first file that names classes on the way up to the dataset's own folder."""
    manifest_in, found = cache(_manifest_in), []
    for folder in folders:
        depth = min(len(home.parts), len(folder.parent.parts))
        parents = (parent for parent in (folder, *folder.parents) if len(parent.parts) >= depth)
        found.append(next(filter(None, map(manifest_in, parents)), None))
    return list(filter(None, found))


def is_image_list(sample: Sample) -> bool:
    lines = sample.head.strip().splitlines()[:3]
    return bool(lines) and all(is_image(line.strip()) for line in lines)


def listed_pictures(path: Path) -> Iterator[Path]:
    """The pictures of an image list. They need not exist, as long as their folders do."""
    folders: dict[str, Path | None] = {}
    for line in filter(None, map(str.strip, read_text(path).splitlines())):
        parent, _, name = line.replace("\\", "/").rpartition("/")
        if parent not in folders:
            folders[parent] = locate(parent, [path.parent, path.parent.parent])
        if folder := folders[parent]:
            yield folder / name


def locate(written: str, bases: Iterable[Path]) -> Path | None:
    """A path that was written on another machine: as it stands, or the longest end of it that exists here.

    A folder of pictures counts as there if its labels are.
    """
    parts = [] if is_remote(written) else re.split(r"[/\\]+", written)
    for start in range(len(parts))[-MAX_DEPTH:]:
        for base in bases:
            path = Path(os.path.normpath(base / "/".join(parts[start:])))
            # The top of a drive is always there, and all of it would be searched.
            if (path.name or path == base) and any(map(os.path.exists, (path, *label_folders(path)))):
                return path
    return None


def label_folders(pictures: Path) -> list[Path]:
    """Where labels lie by Ultralytics' rule, which swaps the last `images` for `labels`, and by its relatives'."""
    parts = pictures.parts
    last = max((index for index, part in enumerate(parts) if part.lower() in ("images", "jpegimages")), default=None)
    names = ("labels", "labelTxt", "annotations", "Annotations")
    return [] if last is None else [Path(*parts[:last], name, *parts[last + 1 :]) for name in names]


def _manifest_in(folder: Path) -> Manifest | None:
    try:
        names = [name for name in os.listdir(folder) if MANIFEST.fullmatch(name) and name[0] != "."]  # noqa: PTH208
    except OSError:
        return None
    names.sort(key=lambda name: (not name.lower().endswith((*_YAML, ".data")), name.lower() != "data.yaml", name))
    for path in filter(Path.is_file, map(folder.joinpath, names)):
        if path.suffix.lower() in _YAML:
            if _NAMES_IN_YAML.search(Sample(path).head):
                return read_manifest(path)
        elif (manifest := read_manifest(path)).names:
            return manifest
    return None


def _from_yaml(path: Path) -> Manifest:
    loaded = read_yaml(path)
    if not isinstance(loaded, dict):
        raise InputError(path, "expected `names:` and the folders of `train:` and `val:`")
    settings = {key.lower(): value for key, value in loaded.items()}
    names = settings.get("names", {key: value for key, value in settings.items() if key.isdecimal()})
    if isinstance(names, dict):
        if not all(key.isdecimal() and len(key) < 9 and int(key) < MAX_CLASSES for key in names):
            raise InputError(path, f"the keys of `names` must be class numbers below {MAX_CLASSES:,}")
        numbered = {int(key): name for key, name in names.items()}
        names = [numbered.get(number, str(number)) for number in range(max(numbered, default=-1) + 1)]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(path, "`names` must be a list of class names, or a map from numbers to them")
    # JSON escapes an emoji as two halves, which PyYAML leaves apart.
    names = [name.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for name in names]
    root = settings.get("path")
    bases = [path.parent, *([path.parent / root] if isinstance(root, str) and not is_remote(root) else [])]
    members = []
    for split in SPLITS:
        given = settings.get(split, [])
        for entry in given if isinstance(given, list) else [given]:
            # Roboflow writes `../train/images` for a folder that lies beside the file.
            if entry and isinstance(entry, str):
                found = locate(entry.removeprefix("../"), bases) or locate(entry, bases)
                members += [(split, found)] if found and (found != path.parent or entry in (".", "./")) else []
    task = "pose" if "kpt_shape" in settings else settings.get("task")
    return Manifest(path, names, tuple(members), task if isinstance(task, str) else "")
