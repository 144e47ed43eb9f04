"""The finished pictures and strips of a batch, kept in the cache so that the same command resumes where it stopped."""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import suppress

from labelstudio_lite import __version__, paths
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.models import catalog
from labelstudio_lite.models.running import Found, Recipe


class Journal:
    """It is only a saving of time, so a cache that cannot be read or written is passed over."""

    def __init__(self, recipe: Recipe, batch: object) -> None:
        identity = ascii((__version__, recipe, catalog.version_of(recipe.choice.name), batch))
        self.file = paths.cache_dir() / "batches" / hashlib.sha256(identity.encode()).hexdigest()[:32]
        self._finished: dict[object, Found] = {}
        for stamp, found in self._entries():
            self._finished[stamp] = found.after(self._finished.get(stamp))

    def get(self, image: ImageRecord) -> Found | None:
        """Of a large picture, this may be only the upper part."""
        return self._finished.get(_stamp(image))

    def add(self, found: Found) -> None:
        with suppress(OSError):
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self.file.open("ab") as file:
                pickle.dump((_stamp(found.image), found), file)

    def discard(self) -> None:
        with suppress(OSError):
            self.file.unlink()

    def _entries(self) -> Iterator[tuple[object, Found]]:
        with suppress(OSError), self.file.open("r+b") as file:
            end = 0
            with suppress(Exception):
                while True:
                    yield pickle.load(file)
                    end = file.tell()
            file.truncate(end)  # a killed run may have left half an entry


def _stamp(image: ImageRecord) -> object:
    """Changes when the picture does."""
    if image.file and image.file.is_file():
        facts = image.file.stat()
        return image.name, str(image.file.absolute()), facts.st_size, facts.st_mtime_ns, image.bands, image.gsd
    return None
