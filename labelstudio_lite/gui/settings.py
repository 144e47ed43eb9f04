"""What the window remembers for this user."""

import logging
from typing import Any, TypeVar

import msgspec

from labelstudio_lite import paths
from labelstudio_lite.store.writer import write_whole

T = TypeVar("T")


class Settings:
    """JSON values by name. They are conveniences, so a damaged file just gives the defaults."""

    def __init__(self) -> None:
        self._file = paths.config_dir() / "settings.json"
        try:
            self._values = msgspec.json.decode(self._file.read_bytes(), type=dict[str, Any])
        except (OSError, ValueError):
            self._values = {}

    def get(self, name: str, default: T) -> T:
        value = self._values.get(name)
        return value if isinstance(value, type(default)) else default

    def set(self, name: str, value: object) -> None:
        self._values[name] = value

    def save(self) -> None:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(self._file, msgspec.json.encode(self._values), overwrite=True)
        except (OSError, UnicodeError):
            logging.getLogger(__name__).exception("The settings could not be stored")
