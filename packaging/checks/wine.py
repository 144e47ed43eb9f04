"""A new Windows, as Wine makes one."""

import subprocess
from pathlib import Path

from checks.systems import HOME, Chroot

WINE = "/usr/lib/wine/wine64"
VARIABLES = {
    "WINEDEBUG": "-all",
    # torch's OpenMP would abort on a call that Wine lacks, GetNumaNodeProcessorMaskEx.
    "KMP_AFFINITY": "disabled",
    # No prompts for .NET or a browser. numpy needs functions that only Microsoft's C library has.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b",
}


def start(name: str, screen: int) -> Chroot:
    # Debian 12's Wine cannot open the window.
    system = Chroot.fresh(name, "trixie", "wine", "wine64", "fonts-wine", "fonts-liberation", "fonts-wqy-microhei")
    system.variables |= VARIABLES
    system.add_screen(screen)
    system.run("mkdir", ".wine")
    subprocess.run(system.command("/usr/lib/wine/wineserver64", "--persistent"), check=True)
    system.run(WINE, "wineboot", "--init")
    return system


def drive_c(system: Chroot) -> Path:
    return system.outside(f"{HOME}/.wine/drive_c")


def spell(system: Chroot, path: Path) -> str:
    on_c = path.is_relative_to(drive_c(system))
    return "\\".join(["C:" if on_c else "Z:", *path.relative_to(drive_c(system) if on_c else system.root).parts])
