"""The tests that need no window, on the working tree, under the Python that the Windows installer ships."""

import subprocess

import runtime
from checks import wine
from checks.systems import HOME
from product import Product
from targets import WINDOWS
from tools import ROOT, WORK, linked_copy, run

SHARED = ROOT.parent / "shared"
NO_SYMLINKS = """
import os
def symlink(*_, **__):
    raise OSError(22, "A required privilege is not held by the client", None, 1314)
os.symlink = symlink
"""
"""Windows refuses an ordinary user in this way. Wine makes no link either, but says that it has."""


def test(product: Product, arguments: list[str]) -> int:
    python = linked_copy(runtime.libraries(WINDOWS, product), WORK / "windows/tests")
    # pytest-qt would want a part of Qt that is trimmed.
    runtime.install_wheels(WINDOWS, python, *(name for name in product.test_dependencies if name != "pytest-qt"))
    runtime.install_wheels(WINDOWS, python, "--no-deps", "ultralytics")  # as in run.py
    (python / WINDOWS.site / "source.pth").write_text(f"Z:{HOME}/source\n", encoding="utf-8")
    (python / WINDOWS.site / "sitecustomize.py").write_text(NO_SYMLINKS, encoding="utf-8")
    system = wine.start("tests", 83)
    system.share(python, "/python")
    if SHARED.is_dir():
        system.share(SHARED, f"{HOME}/shared")
    system.run("mkdir", "source")
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    run(
        "cp",
        "--parents",
        *(name for name in files if (ROOT / name).is_file()),
        system.outside(f"{HOME}/source"),
        cwd=ROOT,
    )
    pytest = [wine.WINE, "/python/python.exe", "-m", "pytest", "--ignore", "tests/gui", *arguments]
    return subprocess.call(system.command("env", "-C", "source", *pytest), stdin=subprocess.DEVNULL)
