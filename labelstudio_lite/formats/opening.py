"""From a path to the one label set that is meant, and on to its dataset."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import msgspec

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.formats.discovery import find
from labelstudio_lite.formats.label_set import LabelSet
from labelstudio_lite.formats.parsing import read_json, read_text, read_xml
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.formats.registry import READERS, known_name
from labelstudio_lite.imagery import gdal
from labelstudio_lite.labels import Dataset
from labelstudio_lite.progress import Progress, silent


def read(
    path: str | PathLike[str] | LabelSet,
    *,
    format: str | None = None,
    images: str | PathLike[str] | None = None,
    meant: Mapping[Path, str] | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Read the label set at a file or folder, recognised by its content unless `format` names it.

    `images` is the folder of the pictures, where they do not lie in a usual place. A row that cannot be used raises
    `InputError`; with `skip_bad` it is left out and named in the dataset's notes. Labels in ground coordinates are
    laid on the pictures of `meant`, each a file with its name, unless `images` is given.
    """
    labels = path if isinstance(path, LabelSet) else _choose(Path(path), format and known_name(format, READERS))
    job = Reading(labels, None if images is None else Path(images), skip_bad, progress, meant)
    return READERS[labels.format].load().read(job)


def _choose(path: Path, format: str | None) -> LabelSet:
    if not path.exists():
        raise InputError(path, "there is no such file or folder")
    sets = find(path, format)
    if format:
        sets = [found for found in sets if found.path.samefile(path)] or sets
    if not sets:
        raise _nothing_in(path)
    if len(sets) == 1 and (format or not READERS[sets[0].format].on_request):
        return sets[0]
    if len({found.parts for found in sets}) == 1:
        choices = " or ".join(f"--from {found.format} for {READERS[found.format].title}" for found in sets)
        raise InputError(path, f"the rows do not say what their numbers mean; use {choices}")
    lines = (f"  {found.path} --from {found.format}" for found in sets)
    raise Error("\n".join([f"{path} holds {len(sets)} label sets. Name one:", *lines]))


def _nothing_in(path: Path) -> InputError:
    """A file that is too damaged to be recognised raises its own, more telling, error here."""
    files = [path] if path.is_file() else sorted(path.iterdir())[:200]
    for file in filter(Path.is_file, files):
        match file.suffix.lower():
            case ".vrt" if file == path:
                return InputError(path, gdal.VRT)
            case ".jp2" | ".ecw" | ".sid" | ".img" | ".heic" | ".dng" if file == path:
                return InputError(path, "pictures of this kind cannot be read; convert it to a TIFF")
            case ".json" | ".geojson":
                read_json(file, msgspec.Raw)
            case ".xml":
                read_xml(file)
            case ".zip" | ".tar" | ".gz" | ".7z" | ".rar" if file == path:
                return InputError(path, "this is an archive; unpack it and use the folder")
            case ".txt" if file == path and not read_text(file).strip():
                return InputError(path, "the file is empty, so its format is unknown; name it with --from")
    return InputError(path, f"found no labels in a known format ({', '.join(READERS)}); --from names one")
