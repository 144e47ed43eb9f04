"""Where the program finds its own files and keeps the user's."""

from pathlib import Path

import platformdirs

APP_NAME = "labelstudio-lite"


def resource(name: str) -> Path:
    """A file of `resources/`, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "resources"
    return (installed if installed.is_dir() else package.parent / "resources") / name


def cache_dir() -> Path:
    """Anything here can be deleted at any time."""
    return platformdirs.user_cache_path(APP_NAME, appauthor=False)


def data_dir() -> Path:
    """Backups, the demo, and the projects of read-only folders."""
    return platformdirs.user_data_path(APP_NAME, appauthor=False)


def config_dir() -> Path:
    return platformdirs.user_config_path(APP_NAME, appauthor=False)
