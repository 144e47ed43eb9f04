"""How the two systems differ."""

from dataclasses import dataclass

from product import NAME
from tools import PYTHON

LINUX_HOME = f"/opt/{NAME}"
GLIBC = "2.28"
QT = "PySide6-Essentials==6.9.3"
"""Later ones link an ICU library that Wine lacks, so they could not be checked, and need a newer glibc."""


@dataclass(frozen=True)
class Target:
    name: str
    conda: tuple[str, ...]
    wheels: str
    site: str
    uv: str
    """Where `uv.find_uv_bin` looks."""


WINDOWS = Target(
    name="windows",
    conda=("--platform", "win-64"),
    wheels="x86_64-pc-windows-msvc",
    site="Lib/site-packages",
    uv="Scripts/uv.exe",
)
LINUX = Target(
    name="linux",
    # PyPI's Linux torch brings CUDA. Without the new prefix, OpenSSL would look for its settings in the work folder.
    conda=("--relocate-prefix", LINUX_HOME, "pytorch-cpu", "torchvision=*=cpu*"),
    wheels=f"x86_64-manylinux_{GLIBC.replace('.', '_')}",
    site=f"lib/python{PYTHON}/site-packages",
    uv="bin/uv",
)
TARGETS = {target.name: target for target in (WINDOWS, LINUX)}
