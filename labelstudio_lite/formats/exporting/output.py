"""Writing an export beside its destination and then putting it in place, without harm to files that are not ours.

A record of each export's files tells the next one which it may replace. A file changed since is no longer ours.
"""

import hashlib
import io
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from labelstudio_lite import paths
from labelstudio_lite.errors import InputError
from labelstudio_lite.imagery.folders import RECORD, is_image, read_record
from labelstudio_lite.wording import examples

_COPIED = -1
"""In place of a checksum, for a picture: it holds nobody's work, and trainers repair pictures in place."""


class WouldReplace(InputError):
    """An export stopped, because it would replace files that may hold somebody's work."""


class Output:
    """A context: leaving it without an exception publishes the files, and with one, discards them."""

    def __init__(self, dest: Path, *, single: bool, overwrite: bool) -> None:
        self.dest, self.single, self.overwrite = dest, single, overwrite
        self.folder = dest.parent if single else dest
        self.replaced = 0
        """How many files of an earlier export there were."""
        self._stage = self.folder / (f".{dest.name}.new" if single else f"{RECORD}.new")
        # One file has no folder of its own in which to keep the record.
        key = hashlib.sha256(os.fsencode(dest.resolve())).hexdigest()[:32]
        self._record = paths.cache_dir() / "exports" / key if single else dest / RECORD
        self._files: dict[str, int] = {}
        self._made: set[str] = set()
        self._earlier = read_record(self._record)

    def __enter__(self) -> "Output":
        if self.dest.exists() and self.dest.is_dir() == self.single:
            raise InputError(
                self.dest, "this is a folder, not a file" if self.single else "this is a file, not a folder"
            )
        self._fresh = not self.folder.exists()
        shutil.rmtree(self._stage, ignore_errors=True)  # left by an export that was killed
        self._stage.mkdir(parents=True)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._publish_file() if self.single else self._publish_folder()
        finally:
            shutil.rmtree(self._stage, ignore_errors=True)
            if self._fresh:
                with suppress(OSError):
                    self.folder.rmdir()  # only if nothing was published

    def holds_any(self, files: Iterable[Path]) -> bool:
        """Whether any of these files or folders is, or holds, part of the export that is about to be replaced."""
        if not self._earlier:
            return False
        top = self.folder.resolve()
        ours = {
            place for name in self._earlier for place in (top / name, *(top / name).parents) if top in place.parents
        }
        return any(
            file.parent.resolve() / file.name in ours or (not self.single and file.resolve() == top) for file in files
        )

    def write(self, name: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        with open(self._place(name), "wb", buffering=io.DEFAULT_BUFFER_SIZE) as file:  # noqa: PTH123
            file.write(data)
        self._files[name] = zlib.crc32(data)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """For a file that is too large to build in memory."""
        path = Path(self._place(name))
        with path.open("wb") as file:
            yield file
        self._files[name] = _checksum(path)

    def copy(self, name: str, source: Path, *, link: bool) -> None:
        target = self._place(name)
        self._files[name] = _COPIED
        if link and self.folder.resolve() not in source.resolve().parents:
            for make in (os.symlink, os.link):  # Windows allows symbolic links only in developer mode
                with suppress(OSError):
                    return make(source.resolve(), target)
        shutil.copyfile(source, target)
        return None

    def make_folder(self, name: str) -> None:
        if name not in self._made:
            (self._stage / name).mkdir(parents=True, exist_ok=True)
            self._made.add(name)

    def _place(self, name: str) -> str:
        if "\\" in name or ":" in name.partition("/")[0][:2] or {"", ".."} & set(name.split("/")):
            raise InputError(self.dest, f"the name {name} would lead outside it")
        self.make_folder(name.rpartition("/")[0])
        return f"{self._stage}/{name}"

    def _is_ours(self, name: str) -> bool:
        stated = self._earlier.get(name)
        return stated is not None and (
            (stated == _COPIED and is_image(name)) or stated == _checksum(self.folder / name)
        )

    def _refuse(self, names: list[str]) -> None:
        if names and not self.overwrite:
            cause = f"this would replace {examples(names)}, which no export wrote or which changed since"
            raise WouldReplace(self.dest, f"{cause}; choose another destination, or --overwrite")

    def _publish_file(self) -> None:
        (name,) = self._files
        if self.dest.exists() and self.dest.stat().st_size and not self._is_ours(name):
            self._refuse([name] if _checksum(self.dest) != self._files[name] else [])
        (self._stage / name).replace(self.dest)
        with suppress(OSError):  # without the record, the next export only asks first
            self._record.parent.mkdir(parents=True, exist_ok=True)
            self._record.write_bytes(msgspec.json.encode(self._files))

    def _publish_folder(self) -> None:
        """Whole folders are swapped, so that old and new files never mix. Other people's files go along as links."""
        # The record is only ever compared with what is really there, so no name in it can lead anywhere.
        tops = {name.partition("/")[0].casefold() for name in (*self._files, *self._made, *self._earlier)}
        old = [entry.name for entry in self.folder.iterdir() if entry.name.casefold() in tops and entry != self._stage]
        present = [name for top in old for name in _files_below(self.folder, top)]
        foreign = [name for name in present if not self._is_ours(name)]
        self.replaced = len(present) - len(foreign)
        clashing = {name for name in foreign if name in self._earlier or os.path.lexists(self._stage / name)}
        self._refuse(sorted(clashing))
        for name in foreign:
            if name not in clashing:
                _link_or_copy(self.folder / name, Path(self._place(name)))
        (self._stage / RECORD).write_bytes(msgspec.json.encode(self._files))
        aside = self.folder / f"{RECORD}.old-{os.getpid()}"
        aside.mkdir()
        old += [RECORD] if self._record.exists() and RECORD not in old else []
        moves = [(self.folder / name, aside / name) for name in old]
        moves += [(entry, self.folder / entry.name) for entry in self._stage.iterdir()]
        done = []
        try:
            for source, target in moves:
                source.rename(target)
                done.append((source, target))
        except BaseException:
            for source, target in reversed(done):
                target.rename(source)
            aside.rmdir()
            raise
        shutil.rmtree(aside, ignore_errors=True)


def _files_below(folder: Path, name: str) -> Iterator[str]:
    """A link counts as a file, and is not followed."""
    path = folder / name
    if path.is_symlink() or not path.is_dir():
        yield name
    else:
        for entry in os.listdir(path):  # noqa: PTH208
            yield from _files_below(folder, f"{name}/{entry}")


def _link_or_copy(source: Path, target: Path) -> None:
    if not source.is_symlink():
        with suppress(OSError):
            return os.link(source, target)
    shutil.copy2(source, target, follow_symlinks=False)
    return None


def _checksum(path: Path) -> int:
    total = 0
    with suppress(OSError), path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return total
