"""Checking that this installation works."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata

from labelstudio_lite import __version__, failures
from labelstudio_lite.errors import Error
from labelstudio_lite.models import running
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.workflows import self_test
from labelstudio_lite.workflows.gpu import gpu_status

LIBRARIES = ("numpy", "opencv-python-headless", "PySide6-Essentials", "shapely", "onnxruntime", "transformers")


@dataclass(frozen=True)
class Check:
    name: str
    text: str
    ok: bool = True


def doctor() -> Iterator[Check]:
    """Versions, the device, and one real detection, each as soon as it is known."""
    yield Check("Label Studio Lite", __version__)
    yield Check("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    log = failures.log_file()
    yield Check("Error log", f"{log}{'' if log.exists() else ' (nothing logged)'}")
    for name in LIBRARIES:
        try:
            yield Check(name, metadata.version(name))
        except metadata.PackageNotFoundError:
            yield Check(name, "not installed", ok=False)
    with Worker() as worker:
        try:
            facts = running.machine(worker)
            yield from (Check(name, facts[name]) for name in ("torch", "torchvision"))
            yield Check("Device", f"{facts['device']}, {facts['precision']}")
            yield Check("GPU", gpu_status(worker=worker).advice)
            yield Check("Detection", *self_test.detection(worker))
        except Error as error:
            yield Check("Models", str(failures.told(error)), ok=False)
