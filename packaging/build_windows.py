"""The Windows installer."""

import io
import re
import shutil
import sys
import zipfile
from pathlib import Path

import icons
import runtime
from product import NAME, TITLE, Product
from targets import WINDOWS
from tools import DIST, HERE, PYTHON, WORK, emptied, need, remove, run, say, size_of, tool, write

FOLDER = "lslite"
"""The one subfolder that the installer fills. It is short because paths are limited."""
LIST = "installed-files.txt"
LONGEST_PATH = 259
PYTHON_DLL = f"python{PYTHON.replace('.', '')}.dll"
GCC, WINDRES = "x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-windres"


def build(product: Product, *, quick: bool) -> list[Path]:
    need({"makensis": "nsis", "convert": "imagemagick", GCC: "gcc-mingw-w64-x86-64-win32"})
    folder = emptied(WORK / "windows/installer")
    root = runtime.assemble(WINDOWS, product, folder / FOLDER)
    numbers = [*re.findall(r"\d+", product.version), "0", "0", "0"][:3] + ["0"]
    icons.ico(product, folder / "icon.ico")
    icons.banner(product, folder / "banner.bmp")
    _add_window_program(product, root, ",".join(numbers))
    _add_command(root)
    shutil.copy(HERE / "shipped/user_path.py", root)
    names = listing(root)
    (folder / LIST).write_text("".join(f"{name}\n" for name in names), encoding="utf-16-le", newline="\r\n")
    script = product.filled(
        "windows/setup.nsi",
        compressor="zlib" if quick else "/SOLID lzma",
        output=folder / product.setup,
        numbers=".".join(numbers),
        folder=FOLDER,
        list=LIST,
        python_dll=PYTHON_DLL,
        longest_folder=LONGEST_PATH - len(f"\\{FOLDER}\\") - max(map(len, names)),
        kilobytes=size_of(root) // 1024,
    )
    write(folder / "setup.nsi", script)
    say(f"Compressing {size_of(root) / 1e6:.0f} MB")
    run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", folder / "setup.nsi")
    return [Path(shutil.move(folder / product.setup, DIST / product.setup))]


def listing(root: Path) -> list[str]:
    """What the uninstaller deletes. A folder ends in a backslash, and follows its content."""
    paths = sorted(root.rglob("*"), reverse=True)
    names = ["\\".join(path.relative_to(root).parts) for path in paths]
    if len({name.lower() for name in names}) < len(names):
        sys.exit(f"Two names in {root} differ only in case, so Windows cannot hold both.")
    return [name + "\\" * path.is_dir() for name, path in zip(names, paths, strict=True)]


def _add_window_program(product: Product, root: Path, numbers: str) -> None:
    folder = root.parent
    for name in ("window.c", "window.rc", "window.manifest"):
        write(folder / name, product.filled(f"windows/{name}", numbers=numbers))
    run(WINDRES, "window.rc", "resources.o", cwd=folder)
    # As much stack as python.exe has.
    options = ["-Os", "-s", "-municode", "-mwindows", "-Wl,--stack,4000000", f"-I{root / 'include'}"]
    run(GCC, *options, "window.c", "resources.o", root / PYTHON_DLL, "-o", root / f"{TITLE}.exe", cwd=folder)
    remove(root / "include")
    remove(root / "libs")


def _add_command(root: Path) -> None:
    """The launcher that pip makes, alone in its folder so that Python itself stays off the user's PATH."""
    site = tool("python").parents[1] / f"lib/python{PYTHON}/site-packages"
    (command := root / f"bin/{NAME}.exe").parent.mkdir()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as script:
        script.writestr("__main__.py", "from labelstudio_lite_launch import main\nraise SystemExit(main())\n")
    shebang = b"#!<launcher_dir>\\..\\python.exe -I\r\n"
    command.write_bytes((site / "distlib/t64.exe").read_bytes() + shebang + archive.getvalue())
    shutil.copy(next(site.glob("distlib-*/**/LICENSE.txt")), root / "licences/distlib.txt")
