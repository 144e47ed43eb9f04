"""Fetching weights, with their size and progress. Nothing else in the program uses the network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from tqdm.auto import tqdm

from labelstudio_lite.errors import Error
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.progress import Progress

WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""In order of preference. transformers reads the second kind without running its pickled code."""


def reporting_bar(name: str, progress: Progress) -> Callable[..., Any]:
    """A tqdm class that reports bytes to `progress`, for libraries that take one."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            size = f"{self.total / 1e6:.0f} MB: " if self.total else ""  # first, since a long name gets cut off
            progress(self.n, self.total or 0, f"Downloading {size}{name}")

    return Bar


def from_hub(repository: str, file: str, progress: Progress) -> Path:
    """A file of a Hugging Face model. Once it is in the cache, no request is made."""
    with _fetching(repository):
        if isinstance(cached := hub.try_to_load_from_cache(repository, file), str):
            return Path(cached)
        progress(0, 0, f"Downloading {repository}")
        bar: Any = reporting_bar(repository, progress)
        return Path(hub.hf_hub_download(repository, file, tqdm_class=bar))


def cached_folder(repository: str) -> Path | None:
    """config.json is fetched last, so that with any weights it marks a finished download."""
    cached = hub.try_to_load_from_cache(repository, "config.json")
    if isinstance(cached, str) and any(any(Path(cached).parent.glob(pattern)) for pattern in WEIGHTS):
        return Path(cached).parent
    return None


def model_folder(name: Path, progress: Progress) -> Path:
    """The folder of a Hugging Face model's settings and weights, which are downloaded if `name` is not a folder."""
    if name.is_dir():
        return name
    repository = name.as_posix()
    if folder := cached_folder(repository):
        return folder
    with _fetching(repository):
        progress(0, 0, f"Downloading {repository}")
        files = [file for file in hub.list_repo_files(repository) if "/" not in file]
    weights = next(filter(None, ([file for file in files if fnmatch(file, pattern)] for pattern in WEIGHTS)), [])
    for file in [*weights, *(file for file in files if file.endswith(".json") and file != "config.json")]:
        from_hub(repository, file, progress)
    return from_hub(repository, "config.json", progress).parent


@contextmanager
def _fetching(repository: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # the hub's HTTP library has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise DownloadFailed(f"Could not download {repository} from Hugging Face ({cause}).") from error
