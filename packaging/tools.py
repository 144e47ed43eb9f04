"""The work folder, and the programs that building and checking need."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DIST = ROOT / "dist"
WORK = Path(os.environ.get("LABELSTUDIO_LITE_BUILD") or Path.home() / ".cache/labelstudio-lite-build").resolve()
PYTHON = "3.12"
Word = str | Path


def say(message: str) -> None:
    print(message, flush=True)


def run(*command: Word, cwd: Path | None = None) -> str:
    """A command's standard output. A failure ends the script."""
    caches = {"MAMBA_ROOT_PREFIX": str(WORK / "mamba"), "UV_CACHE_DIR": str(WORK / "uv")}
    result = subprocess.run(command, cwd=cwd, env=os.environ | caches, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        sys.exit(f"{result.stdout}Failed: {shlex.join(map(str, command))}")
    return result.stdout


def as_root() -> list[str]:
    return [] if os.geteuid() == 0 else ["sudo"]


def apt_install(*packages: str) -> list[str]:
    script = 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"'
    return ["sh", "-c", script, "sh", *packages]


def need(programs: dict[str, str]) -> None:
    """Install the Debian packages of each program that is missing."""
    if missing := [name for program, names in programs.items() if not shutil.which(program) for name in names.split()]:
        say(f"Installing {', '.join(missing)}")
        run(*as_root(), *apt_install(*missing))


def conda_create(prefix: Path, *arguments: Word) -> None:
    if not shutil.which("micromamba"):
        sys.exit("Put micromamba on the PATH first: it fetches the Python that is shipped.")
    run("micromamba", "create", "-qy", "--no-pyc", "-p", prefix, "--override-channels", "-c", "conda-forge", *arguments)


def tool(name: str) -> Path:
    """uv, or a Python of the version that is shipped."""
    program = WORK / "tools/bin" / name
    if not program.exists():
        conda_create(WORK / "tools", f"python={PYTHON}", "uv", "distlib")
    return program


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def emptied(folder: Path) -> Path:
    remove(folder)
    folder.mkdir(parents=True)
    return folder


def linked_copy(source: Path, target: Path) -> Path:
    """A copy that costs no space. Its files may be replaced, but never written into."""
    remove(target)
    return shutil.copytree(source, target, symlinks=True, copy_function=os.link)


def write(file: Path, text: str, *, executable: bool = False) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    file.chmod(0o755 if executable else 0o644)


def size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


@contextlib.contextmanager
def stage(folder: Path, key: str) -> Iterator[bool]:
    """Whether a slow step has to fill `folder`, which it need not if it last finished with the same key."""
    stamp = folder.with_name(f"{folder.name}.done")
    stale = not (folder.is_dir() and stamp.is_file() and stamp.read_text(encoding="utf-8") == key)
    if stale:
        stamp.unlink(missing_ok=True)
        remove(folder)
    yield stale
    write(stamp, key)
