"""Which label sets a folder holds, judged by the layout and by the start of a few files."""

import dataclasses
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelstudio_lite.formats import manifests
from labelstudio_lite.formats.label_set import (
    LABEL_FOLDER,
    PICTURE_FOLDER,
    LabelSet,
    Part,
    home_of,
    is_layout,
    split_of,
    without_split,
)
from labelstudio_lite.formats.parsing import Sample
from labelstudio_lite.formats.registry import READERS
from labelstudio_lite.imagery.folders import RECORD, is_image, natural_key, walk_files

_SUFFIXES = tuple({reader.suffix for reader in READERS.values()})
_NOT_LABELS = re.compile(r"(readme|licen[sc]e|requirements)\b.*\.txt|.*\.aux\.xml", re.IGNORECASE)
_LIST = re.compile(r".*(train|val|valid|test|list|paths)\d*\.txt", re.IGNORECASE)
_SAMPLES = 8
_FEW_FILES = 64
_EMPTY = "empty"

Found = list[tuple[str, Part]]
"""Files of one folder, with their format."""


def find(path: str | os.PathLike[str], format: str | None = None) -> list[LabelSet]:
    """The label sets at or under a path. For a folder named `images` that holds none, those beside it.

    With `format`, only sets of that format; if none is recognised, files with its extension are taken to be one.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 (links are kept: the pictures lie beside the link)
    sets = _find(path, None)
    if format is None:
        return sets
    family = READERS[format].variant_of or format
    chosen = [found for found in sets if found.format == family] or _find(path, family)
    return [dataclasses.replace(found, format=format) for found in chosen]


def gather(paths: Sequence[Path]) -> list[LabelSet | Path]:
    """Paths that were picked together, with the files that are parts of one set, such as one an image, as that set."""
    alike: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path in paths:
        alike[path.parent, path.suffix.lower()].append(path)
    result: list[LabelSet | Path] = []
    for (folder, suffix), files in alike.items():
        names = [file.name for file in files if file.is_file() and not manifests.MANIFEST.fullmatch(file.name)]
        found = list(_sort_files(folder, names, suffix, None)) if suffix in _SUFFIXES and len(names) > 1 else []
        if len(found) == 1 and found[0][0] != _EMPTY and len(found[0][1]) > 1:
            near = folder.relative_to(home_of(folder)).parts
            result.append(LabelSet(folder, found[0][0], (Part(folder, tuple(found[0][1]), split=split_of(*near)),)))
        else:
            result += files
    return result


def _find(path: Path, forced: str | None) -> list[LabelSet]:
    if path.is_dir():
        return _search(path, forced) or _beside_pictures(path, forced)
    if is_image(path):
        return _find(path.parent, forced)
    describes = manifests.MANIFEST.fullmatch(path.name) or manifests.is_image_list(Sample(path))
    if describes and (sets := _from_manifest(path, forced)):
        return sets
    near = path.parent.relative_to(home_of(path.parent)).parts
    sets = []
    for name in [forced] if forced else _judge([Sample(path)]):
        if name != _EMPTY:
            split = split_of(*near, path.stem if READERS[name].unit == "dataset" else "")
            sets.append(LabelSet(path, name, (Part(path.parent, (path.name,), split=split),)))
    return sets


def _search(root: Path, forced: str | None) -> list[LabelSet]:
    files: dict[tuple[str, str], list[str]] = defaultdict(list)
    pictured, described = set(), set()
    for relative in walk_files(root):
        parent, _, name = relative.rpartition("/")
        if is_image(name):
            pictured.add(parent)
        elif manifests.MANIFEST.fullmatch(name):
            described.add(parent)
        elif name.lower().endswith(_SUFFIXES) and not _NOT_LABELS.fullmatch(name) and "__MACOSX" not in parent:
            files[parent, name.rpartition(".")[2].lower()].append(name)
    layout = _Layout(root, {root / name for name in pictured}, {root / name for name in described})
    groups: dict[tuple[object, ...], Found] = defaultdict(list)
    for (parent, suffix), names in sorted(files.items(), key=lambda item: natural_key(item[0][0])):
        for format, chosen in _sort_files(root / parent, sorted(names, key=natural_key), f".{suffix}", forced):
            if format == "geojson" and not forced and _is_track(Sample(root / parent / chosen[0])):
                continue
            key, part = layout.place(root / parent, chosen, format)
            groups[key, suffix].append((format, part))
    sets = [_joined(root, format, parts) for found in groups.values() for format, parts in _by_format(found)]
    # A set is opened again by its path and format, so two that share both are offered part by part.
    twins = Counter((found.path, found.format) for found in sets)
    return [
        piece
        for found in sets
        for piece in (
            [found] if twins[found.path, found.format] == 1 else [_joined(root, found.format, [p]) for p in found.parts]
        )
    ]


def _is_track(sample: Sample) -> bool:
    """Mapping programs leave the flight's path and the photos' places beside the pictures. Those are no labels."""
    return 'Polygon"' not in sample.head and ('Point"' in sample.head or 'LineString"' in sample.head)


@dataclasses.dataclass
class _Layout:
    root: Path
    pictured: set[Path]
    described: set[Path]
    """The folders that hold a manifest."""

    def place(self, folder: Path, names: Sequence[str], format: str) -> tuple[object, Part]:
        """Some files as a part, and a key that all parts of their set share."""
        home = home_of(self.root)
        steps = folder.relative_to(home).parts
        unit = READERS[format].unit if format in READERS else "image"
        if unit != "image":
            steps += (names[0].rpartition(".")[0],) if unit == "dataset" else ()
            return (unit, *map(without_split, steps)), Part(folder, tuple(names), split=split_of(*steps))
        last = max((index for index, step in enumerate(steps) if LABEL_FOLDER.fullmatch(step)), default=None)
        owner = next((parent for parent in (folder, *folder.parents) if parent in self.described), None)
        key: object
        if last is None and owner and (owner / RECORD).exists():  # an export of ours is one set, pictures or not
            key, inner = owner, list(folder.relative_to(owner).parts)
        elif folder in self.pictured or (folder.name == "Label" and folder.parent in self.pictured):
            # labelImg leaves a classes.txt in every folder that it opens, which does not make each one a dataset.
            key = ("beside", None if owner == folder else owner)
            inner = [step for step in folder.relative_to(self.root).parts if step != "Label"]
        elif last is None:
            key, inner = tuple(map(without_split, steps)), []
        else:
            above = home.joinpath(*steps[:last])
            key, inner = tuple(map(without_split, steps[: last + 1])), list(steps[last + 1 :])
            if owner and owner in above.parents and (above / "images").is_dir():  # several flights under one data.yaml
                key, inner = (owner, steps[last]), [*above.relative_to(owner).parts, *inner]
        prefix = "".join(f"{step}/" for step in inner if not is_layout(step) and not re.fullmatch("obj_.+_data", step))
        return key, Part(folder, tuple(names), prefix, split_of(*steps))


def _sort_files(folder: Path, names: list[str], suffix: str, forced: str | None) -> Iterator[tuple[str, list[str]]]:
    """The formats among one folder's files of one extension, each with its files."""
    if suffix == ".txt":
        names = [n for n in names if not (_LIST.fullmatch(n) and manifests.is_image_list(Sample(folder / n)))]
    if forced:
        if suffix in READERS[forced].suffixes and names:
            whole = READERS[forced].unit == "dataset"
            yield from ((forced, [name]) for name in names) if whole else [(forced, names)]
        return
    # A file that stands for itself may lie among one-per-image files. In a large folder only its name shows it.
    many = len(names) > _FEW_FILES
    apart: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if re.search(r"^task[12]|coco|annotation|instances|result", name, re.IGNORECASE) or not (
            many or suffix == ".txt"
        ):
            for format in _judge([Sample(folder / name)]):
                if format != _EMPTY and READERS[format].unit != "image":
                    apart[format].append(name)
    for format, chosen in apart.items():
        yield from ((format, [name]) for name in chosen) if READERS[format].unit == "dataset" else [(format, chosen)]
    taken = {name for chosen in apart.values() for name in chosen}
    if rest := [name for name in names if name not in taken]:
        for format in _judge(list(_samples(folder, rest))):
            whole = format != _EMPTY and READERS[format].unit == "dataset"
            yield from ((format, [name]) for name in rest) if whole else [(format, rest)]


def _samples(folder: Path, names: list[str]) -> Iterator[Sample]:
    """A few files that are not empty, from all over the folder."""
    step = max(1, len(names) // _SAMPLES)
    spread = (Sample(folder / name) for start in range(step) for name in names[start::step])
    for _, sample in zip(range(_SAMPLES), (sample for sample in spread if sample.head.strip()), strict=False):
        yield sample


def _judge(samples: list[Sample]) -> list[str]:
    """The formats that fit best: none, one, or several that fit equally well."""
    samples = [sample for sample in samples if sample.head.strip()]
    if not samples:
        return [_EMPTY]
    suffix = samples[0].path.suffix.lower()
    readers = {entry.module: entry for entry in READERS.values() if suffix in entry.suffixes or suffix not in _SUFFIXES}
    scores: Counter[str] = Counter()
    for reader in readers.values():
        for sample in samples:
            scores.update(reader.load().fits(sample))
    best = max(scores.values(), default=0)
    return [format for format, score in scores.items() if score == best and best >= 0.3]


def _by_format(found: Found) -> Iterator[tuple[str, list[Part]]]:
    """Folders of empty files go with their neighbours, or else with the format that their name suggests."""
    formats = dict.fromkeys(format for format, _ in found if format != _EMPTY)
    if not formats and found[0][1].names[0].endswith(".txt"):
        steps = found[0][1].folder.parts[-3:]
        formats = dict.fromkeys(["dota"] if "labelTxt" in steps else ["yolo"] if "labels" in steps else [])
    for wanted in formats:
        yield wanted, [part for format, part in found if format in (wanted, _EMPTY)]


def _joined(root: Path, format: str, parts: list[Part]) -> LabelSet:
    path = Path(os.path.commonpath([part.folder for part in parts]))
    if len(parts) == 1 and READERS[format].unit == "dataset":
        path /= parts[0].names[0]
    place = path.relative_to(root).as_posix() if root in path.parents else path.name
    return LabelSet(path, format, tuple(parts), place)


def _beside_pictures(folder: Path, forced: str | None) -> list[LabelSet]:
    for pictures in (folder, folder.parent):
        if PICTURE_FOLDER.fullmatch(pictures.name):
            siblings = sorted(path for path in pictures.parent.iterdir() if LABEL_FOLDER.fullmatch(path.name))
            places = (sibling / folder.relative_to(pictures) for sibling in siblings)
            sets = [found for place in places if place.is_dir() for found in _search(place, forced)]
            return [_joined(pictures.parent, found.format, list(found.parts)) for found in sets]
    return []


def _from_manifest(path: Path, forced: str | None) -> list[LabelSet]:
    """The labels of the folders and image lists that a manifest names, or else those around it."""
    members = manifests.read_manifest(path).members
    found: Found = []
    seen: set[Path] = set()
    for split, member in members:
        wanted: dict[Path, set[str]] = defaultdict(set)
        for picture in manifests.listed_pictures(member) if member.is_file() else ():
            wanted[picture.parent].add(picture.stem)
        for pictures in wanted or [member]:
            place = next(filter(Path.is_dir, manifests.label_folders(pictures)), pictures)
            for labels in _search(place, forced):
                for part in labels.parts:
                    stems = wanted.get(pictures) if part.folder == place else set() if wanted else None
                    files = [part.folder / name for name in part.names]
                    files = [file for file in files if file not in seen and (stems is None or file.stem in stems)]
                    seen.update(files)
                    names = tuple(file.name for file in files)
                    found += [(labels.format, Part(part.folder, names, part.prefix, split))] if names else []
    if not found:
        return [dataclasses.replace(labels, manifest=path) for labels in _search(path.parent, forced)]
    return [LabelSet(path, format, tuple(parts), manifest=path) for format, parts in _by_format(found)]
