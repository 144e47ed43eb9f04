"""Having uv put torch and torchvision into a folder."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from importlib import metadata
from pathlib import Path

import uv

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.models.gpu import card, environment
from labelstudio_lite.progress import Progress

BACKENDS = {
    "auto": "Automatic",
    "cu130": "CUDA 13.0 (driver 580 or later)",
    "cu128": "CUDA 12.8",
    "cu126": "CUDA 12.6 (also for GTX 9 and 10 cards)",
}
"""Those that the window lists. Any other of uv's CUDA names works too."""
SHARED = ("numpy", "pillow", "filelock", "fsspec", "jinja2", "networkx", "setuptools", "sympy", "typing-extensions")
"""What every torch needs, and so the program has. A second copy would hide the program's own, also after an upgrade."""
FOREIGN = re.compile(r"UV_(?!OFFLINE|HTTP_|INDEX|DEFAULT_INDEX|EXTRA_INDEX|INSECURE_HOST|KEYRING|CONCURRENT_)")
"""The user's settings for uv are meant for their own projects, except those on how to reach the network."""


def source(backend: str, wheels: Path | None) -> list[str]:
    """uv's arguments for what to install, and from where."""
    if not re.fullmatch(r"auto|cu\d{3}", backend):
        raise Error(f"There is no CUDA build called {backend}. Choose one of {', '.join(BACKENDS)}.")
    torch = "torch>={}.{}".format(*environment.OLDEST_TORCH)
    if wheels is None:
        backend = "cu126" if backend == "auto" and card.predates_cuda_13() else backend
        # A later release than the program's own might not suit the program's other libraries.
        newest = metadata.version("torch").partition("+")[0]
        # The system's certificates, because a company's proxy signs with its own.
        return [f"{torch},<={newest}", "torchvision", "--system-certs", f"--torch-backend={backend}"]
    if backend != "auto":
        raise Error("Choose a CUDA build to download, or a folder of wheels, but not both.")
    if not wheels.is_dir():
        raise InputError(wheels, "there is no such folder")
    for name in ("torch", "torchvision"):
        if not any(wheels.glob(f"{name}-*.whl")):
            raise InputError(wheels, f"this folder holds no wheel of {name} ({name}-*.whl)")
    # As a URL, because uv would split a path at its commas.
    return [torch, "torchvision", "--offline", "--no-index", f"--find-links={wheels.resolve().as_uri()}"]


def install(folder: Path, source: list[str], progress: Progress) -> None:
    """Nothing is written outside `folder`, and no package's build script is run."""
    (work := folder / ".uv").mkdir()
    (work / "shared.txt").write_text("\n".join(SHARED), "utf-8")
    command = [uv.find_uv_bin(), "pip", "install", *source, f"--python={sys.executable}", f"--target={folder}"]
    command += ["--excludes=shared.txt", "--cache-dir=cache", "--link-mode=hardlink"]
    command += ["--no-build", "--no-config", "--no-python-downloads", "--color=never"]
    variables = {name: value for name, value in os.environ.items() if not FOREIGN.match(name)}
    with (work / "log").open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=work,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            creationflags=card.NO_WINDOW,
        )
    try:
        _follow(process, folder, progress)
    finally:
        process.kill()
        process.wait()
    if process.returncode:
        raise Error(f"PyTorch could not be installed. {_cause(work / 'log') or f'uv ended with {process.returncode}.'}")
    shutil.rmtree(work, ignore_errors=True)


def _follow(process: subprocess.Popen[bytes], folder: Path, progress: Progress) -> None:
    """uv draws its bars only on a terminal, so this watches the disk fill.

    It must not look into uv's folders: Windows would not let uv rename one that is being listed.
    """
    free = shutil.disk_usage(folder).free
    while process.poll() is None:
        used = free - shutil.disk_usage(folder).free
        progress(0, 0, "Installing PyTorch" + f": about {environment.size_text(used)} so far" * (used > 1e6))
        time.sleep(0.1)


def _cause(log: Path) -> str:
    """uv's complaint on one line, without the steps before it or its hints about its own options."""
    said = log.read_text("utf-8", "replace")
    complaint = re.split(r"^\s*error:", said, maxsplit=1, flags=re.M)[-1]
    complaint = re.split(r"^\s*hint:", complaint, flags=re.M)[0]
    complaint = " ".join(re.sub(r"\s*cause:", ":", complaint).split())
    if found := re.search(r"Because (\S+) has no wheels with a matching", complaint):
        python = f"Python {sysconfig.get_python_version()} on {sysconfig.get_platform()}"
        return f"The wheel of {found[1]} is for another Python or system. The program needs one for {python}."
    if found := re.search(r"Because (\S+) has an invalid package format", complaint):
        return f"The wheel of {found[1]} is damaged. Download or copy it again."
    return complaint[:600]
