"""Asking NVIDIA's driver for its cards, without torch."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

# Windows would look for a bare name in the current folder, which may be somebody's dataset.
COMMAND = [os.path.expandvars(r"%SystemRoot%\System32\nvidia-smi.exe") if sys.platform == "win32" else "nvidia-smi"]
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
OLDEST_DRIVER = 525
"""The first that runs CUDA 12."""
CUDA_13_DRIVER = 580


@dataclass(frozen=True)
class Card:
    name: str
    driver: int
    """The major version."""


def find() -> Card | None:
    """The first card that has a working driver."""
    found = re.search(r"^(.+), (\d+)\.[\d.]+$", _query("name,driver_version"), re.M)
    return Card(found[1], int(found[2])) if found else None


def predates_cuda_13() -> bool:
    """Such a card, a GTX 10 for one, may well have a driver for CUDA 13, whose builds hold no code for it."""
    return any(float(each) < 7.5 for each in re.findall(r"^\d+\.\d+$", _query("compute_cap"), re.M))


def _query(fields: str) -> str:
    command = [*COMMAND, f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        return subprocess.check_output(
            command,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            errors="replace",
            timeout=10,
            creationflags=NO_WINDOW,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
