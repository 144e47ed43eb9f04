"""A card, and tiny wheels that stand in for a CUDA build of torch. uv and the worker are real."""

import os
import sys
import zipfile

from labelstudio_lite.models.gpu import card
from labelstudio_lite.workflows import self_test

TORCH = """
from types import SimpleNamespace
__version__, version = "{version}", SimpleNamespace(cuda="13.0")
def ones(size, device):
    import numpy
    {on_use}
    return numpy.ones(size)
{on_import}
"""


def plug_in(monkeypatch, driver="581.15", capability="8.9"):
    answers = f"{capability!r} if 'compute_cap' in sys.argv[1] else 'NVIDIA RTX <b>4070, {driver}'"
    monkeypatch.setattr(card, "COMMAND", [sys.executable, "-S", "-c", f"import sys; print({answers})"])
    monkeypatch.setattr(self_test, "detection", lambda worker, device, progress: (f"found all on {device}", True))


def torch_source(version="2.14.0+cu130", on_use="", on_import=""):
    return TORCH.format(version=version, on_use=on_use, on_import=on_import)


def write_wheels(folder, version="2.14.0+cu130", needs="numpy", **behaviour):
    folder.mkdir()
    for name, number, code in (("torch", version, torch_source(version, **behaviour)), ("torchvision", "0.29.0", "")):
        with zipfile.ZipFile(folder / f"{name}-{number}-py3-none-any.whl", "w") as wheel:
            info = f"{name}-{number}.dist-info"
            wheel.writestr(f"{name}/__init__.py", code)
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {number}\nRequires-Dist: {needs}\n"
            wheel.writestr(f"{info}/METADATA", about)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(
                f"{info}/RECORD", f"{name}/__init__.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n"
            )
    return folder


def own_torch(folder, monkeypatch):
    """The program's own torch finds no GPU, and is quick to import."""
    folder.mkdir()
    (folder / "torch.py").write_text(torch_source("2.14.1+cpu", on_import="version.cuda = None"))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
