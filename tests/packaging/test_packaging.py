"""The parts of building that decide what is shipped and what is deleted. `packaging/check.py` tries the installers."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load(monkeypatch):
    """The scripts' modules have plain names, which are forgotten again afterwards."""
    monkeypatch.syspath_prepend(ROOT / "packaging")
    yield importlib.import_module
    for script in (ROOT / "packaging").glob("*"):
        sys.modules.pop(script.stem, None)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_the_uninstaller_meets_a_folder_after_its_content(load, tmp_path):
    touch(tmp_path, "a/b/c.py", "a.txt")
    assert load("build_windows").listing(tmp_path) == ["a.txt", "a\\b\\c.py", "a\\b\\", "a\\"]


@pytest.mark.parametrize("path", ["", r"C:\a", r"%USERPROFILE%\a;;C:\LS\bin2;"])
def test_the_path_is_as_before_after_uninstalling(load, path):
    changed = load("shipped.user_path").changed
    added = changed(changed(path, r"C:\LS\bin", add=True), r"c:\ls\bin", add=True)
    assert added.lower().split(";").count(r"c:\ls\bin") == 1
    assert changed(added, r"C:\LS\bin", add=False) == path


@pytest.mark.skipif(os.name == "nt", reason="installers are built on Linux")
def test_trimming_spares_what_the_program_imports(load, tmp_path):
    sources = (file.read_text("utf-8") for file in (ROOT / "labelstudio_lite").rglob("*.py"))
    imported = {line.split()[1] for text in sources for line in text.splitlines() if line.startswith("from PySide6.")}
    kept = {f"{name.replace('.', '/')}{ending}" for name in imported for ending in (".pyd", ".abi3.so")}
    kept |= {"torch/testing/__init__.py", "numpy/__init__.py", "hub/__init__.pyi"}  # lazy_loader reads stubs
    touch(tmp_path, *kept, "PySide6/Qt6Quick.dll", "torch/include/a.h", "numpy/lib/tests/test_a.py")
    load("trimming").trim_wheels(tmp_path)
    assert {file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*") if file.is_file()} == kept


@pytest.mark.skipif(sys.platform != "linux", reason="it is a shell script")
def test_the_launcher_keeps_another_qt_off_the_library_path(tmp_path):
    touch(tmp_path, "other qt/libQt6Core.so.6", "bin/python3")
    (tmp_path / "bin/python3").write_text('#!/bin/sh\nprintf %s "$LD_LIBRARY_PATH"')
    (tmp_path / "bin/python3").chmod(0o755)
    launcher = shutil.copy(ROOT / "packaging/linux/labelstudio-lite", tmp_path)
    variables = os.environ | {"LD_LIBRARY_PATH": f"/my driver:{tmp_path}/other qt:/cuda"}
    assert subprocess.check_output(["sh", launcher], env=variables, text=True) == "/my driver:/cuda"


def test_a_stage_is_repeated_after_a_failure_or_a_change(load, tmp_path):
    def attempt(key, fails=False):
        with load("tools").stage(tmp_path / "stage", key) as stale:
            (tmp_path / "stage").mkdir(exist_ok=True)
            if fails:
                raise OSError
        return stale

    with pytest.raises(OSError):
        attempt("a", fails=True)
    assert [attempt("a"), attempt("a"), attempt("b")] == [True, False, True]
