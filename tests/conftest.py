import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The real datasets, which live beside the checkout. Tests never write there."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real datasets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def user_folders(tmp_path_factory, monkeypatch):
    """Keep settings, caches and backups out of the real home folder."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("cache", "data", "config", "log"):
        monkeypatch.setattr(f"platformdirs.user_{kind}_path", lambda *_, kind=kind, **__: home / kind)
    for kind in ("DATA", "CONFIG", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    return home


@pytest.fixture
def fake_detector(monkeypatch):
    """Workers can import the stand-ins in `tests/models`, and detect with `fake_detector`."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "models"), prepend=os.pathsep)
    monkeypatch.setattr("labelstudio_lite.models.running.JOBS", "fake_detector")


@pytest.fixture
def all_large(monkeypatch):
    """In this process, every picture is read in windows, and has a pyramid of several levels."""
    for name in ("WHOLE_BYTES", "WHOLE_BYTES_WITH_OVERVIEWS"):
        monkeypatch.setattr(f"labelstudio_lite.imagery.headers.{name}", 0)
    monkeypatch.setattr("labelstudio_lite.imagery.pyramids.COARSEST_SIDE", 100)


@pytest.fixture
def folder(tmp_path):
    """Three plain 800×600 pictures: a.png, b.png and c.png."""
    folder = tmp_path / "飛行 1"
    folder.mkdir()
    for name in "abc":
        Image.fromarray(np.full((600, 800, 3), 70, np.uint8)).save(folder / f"{name}.png")
    return folder
