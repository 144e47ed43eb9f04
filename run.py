#!/usr/bin/env python3
"""Set up Label Studio Lite in .venv, then run it. Needs only Python 3.11 or newer.

python run.py demo              open the window on a generated flight
python run.py test [ARGS]       run the linters and the tests; ARGS go to pytest
python run.py [ARGS]            run `labelstudio-lite ARGS`
"""

# Lets an older Python get as far as the message that asks for a newer one.
from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)
LINUX = sys.platform == "linux"
WITHOUT_WINDOW = {"info", "import", "export", "evaluate", "predict", "tighten", "train", "-h", "--help", "--version"}

# What Qt's wheels link against but do not ship, with the apt and pacman package of each.
# dnf and zypper find a package from the library's own name.
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd"),
    "libX11.so.6": ("libx11-6", "libx11"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libx11"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libfreetype.so.6": ("libfreetype6", "freetype2"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libgthread-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libzstd.so.1": ("libzstd1", "zstd"),
}
FONT, VENV_MODULE = "a font", "Python's ensurepip module"
FONT_PACKAGES = {
    "apt-get": "fonts-dejavu-core",
    "dnf": "dejavu-sans-fonts",
    "pacman": "ttf-dejavu",
    "zypper": "dejavu-fonts",
}
INSTALL_OPTIONS = {
    "apt-get": ["install", "-y", "--no-install-recommends"],
    "dnf": ["install", "-y"],
    "pacman": ["-S", "--needed", "--noconfirm"],
    "zypper": ["--non-interactive", "install"],
}

# As modules, because a console script stops working when the checkout is moved.
CHECKS = {
    "ruff check": ["-m", "ruff", "check", "."],
    "ruff format": ["-m", "ruff", "format", "--check", "."],
    "mypy": ["-m", "mypy"],
    "lint-imports": ["-c", "from importlinter.cli import lint_imports_command as lint; lint()"],
    "pytest": ["-m", "pytest"],
}


class SetupError(Exception):
    """Set-up cannot go on; the message says what to do."""


def say(message: str) -> None:
    # Standard output is left to the command, which may be printing JSON.
    print(f"run.py: {message}", file=sys.stderr, flush=True)


def succeeds(command: list[str], quiet: bool = False) -> bool:
    """Run a set-up step, with all its output on standard error."""
    output = subprocess.DEVNULL if quiet else 2
    try:
        return subprocess.call(command, stdout=output, stderr=output, cwd=ROOT) == 0
    except OSError:
        return False


def venv_program(name: str) -> str:
    return str(ROOT / ".venv" / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}"))


def has_library(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def has_font() -> bool:
    folders = ["/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"]
    return any(any(Path(folder).expanduser().rglob("*.[ot]t[fc]")) for folder in folders)


def has_pip() -> bool:
    return succeeds([venv_program("python"), "-c", "import pip"], quiet=True)


def missing_from_system(window: bool) -> list[str]:
    if not LINUX:
        return []
    missing = [name for name in QT_LIBRARIES if window and not has_library(name)]
    if window and not has_font():
        missing.append(FONT)
    # Debian and Ubuntu split ensurepip off into a package of its own. Any other pip does as well.
    if not (importlib.util.find_spec("ensurepip") or importlib.util.find_spec("pip") or has_pip()):
        missing.append(VENV_MODULE)
    return missing


def package_for(need: str, manager: str) -> str:
    if need == FONT:
        return FONT_PACKAGES[manager]
    if need == VENV_MODULE:
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        return {"apt-get": f"python{version}-venv", "pacman": "python-pip"}.get(manager, "python3-pip")
    apt, pacman = QT_LIBRARIES[need]
    return {"apt-get": apt, "pacman": pacman}.get(manager, f"{need}()(64bit)")


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def install_system_packages(missing: list[str]) -> str | None:
    """Install what is missing if that needs no password. Otherwise return what the user has to do."""
    if not missing:
        return None
    manager = next((name for name in INSTALL_OPTIONS if shutil.which(name)), None)
    if manager is None:
        return f"Install these with your system's package manager: {', '.join(missing)}."
    packages = sorted({package_for(need, manager) for need in missing})
    commands = [[manager, *INSTALL_OPTIONS[manager], *packages]]
    if manager == "apt-get":
        commands.insert(0, [manager, "update"])
    root = is_root()
    if root or succeeds(["sudo", "-n", "true"], quiet=True):
        say(f"installing system packages: {' '.join(packages)}")
        prefix = [*([] if root else ["sudo", "-n"]), "env", "DEBIAN_FRONTEND=noninteractive"]
        # One stale source fails the update, yet the install usually still works.
        results = [succeeds([*prefix, *command]) for command in commands]
        if results[-1]:
            return None
    line = "; ".join(shlex.join(command if root else ["sudo", *command]) for command in commands)
    return f"Some system packages are missing. This line installs them:\n\n    {line}\n"


def create_venv() -> None:
    python = venv_program("python")
    if has_pip():
        return
    say(f"creating {ROOT / '.venv'}")
    if not succeeds([sys.executable, "-m", "venv", "--without-pip", str(ROOT / ".venv")]):
        raise SetupError(f"Could not create {ROOT / '.venv'}. If it exists, delete it and try again.")
    if not (
        succeeds([python, "-m", "ensurepip"], quiet=True)
        or succeeds([sys.executable, "-m", "pip", "--python", python, "install", "pip"], quiet=True)
    ):
        package = package_for(VENV_MODULE, "apt-get")
        raise SetupError(f"Could not put pip into .venv. On Debian and Ubuntu, that needs the package {package}.")


def install_project(dev: bool) -> None:
    """Install into .venv, unless the last good install there was of this pyproject.toml in this folder."""
    stamp = ROOT / ".venv" / "installed.txt"
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    wanted = {digest, "dev"} if dev else {digest}
    installed = set(stamp.read_text(errors="replace").split()) if stamp.is_file() else set()
    if wanted <= installed and Path(venv_program("python")).exists():
        return
    stamp.unlink(missing_ok=True)
    create_venv()
    say("installing packages; the first time, PyTorch makes this a download of up to several GB")
    steps = [["--editable", ".[dev]" if dev else "."]]
    if dev:
        # A test oracle. Its dependency opencv-python holds a copy of Qt that stops our window from starting.
        steps.append(["--no-deps", "ultralytics"])
    for step in steps:
        if not succeeds([venv_program("python"), "-m", "pip", "install", "--disable-pip-version-check", *step]):
            raise SetupError(f"`pip install {' '.join(step)}` failed; pip's reason is above. Run again to retry.")
    stamp.write_text(" ".join(sorted(wanted)))


def run_checks(pytest_arguments: list[str]) -> int:
    for name, arguments in CHECKS.items():
        say(name)
        extra = pytest_arguments if name == "pytest" else []
        status = subprocess.call([venv_program("python"), *arguments, *extra], cwd=ROOT)
        if status:
            say(f"{name} failed")
            return status
    return 0


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        say(f"Python 3.11 or newer is needed, and this is {sys.version.split()[0]}.")
        return 1
    command = arguments[0] if arguments else ""
    advice = install_system_packages(missing_from_system(window=command not in WITHOUT_WINDOW))
    if advice:
        # Go on all the same: under Wayland, or off screen, Qt does without most of them.
        say(advice)
    try:
        install_project(dev=command == "test")
        if command == "test":
            status = run_checks(arguments[1:])
        else:
            status = subprocess.call([venv_program("labelstudio-lite"), *arguments])
    except (SetupError, OSError) as error:
        say(str(error))
        status = 1
    if status and advice:
        # By now the first notice has scrolled out of sight.
        say(advice)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
