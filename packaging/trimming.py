"""Removing what is never loaded. `check.py` imports every module and runs every kind of job on what is left."""

import re
from collections.abc import Iterable
from pathlib import Path

from targets import WINDOWS, Target
from tools import remove, run

FROM_CONDA = re.compile(r"(func)?torch")
"""Every other package comes from PyPI, as it does where the program is tested."""
STANDARD_LIBRARY = """
    test idlelib tkinter turtledemo turtle.py lib2to3 ensurepip config-3* *.orig **/__pycache__ lib-dynload/_tkinter*
    lib-dynload/_test* lib-dynload/readline* lib-dynload/_curses* lib-dynload/nis* lib-dynload/_crypt*
"""
WINDOWS_PYTHON = """
    .mambarc Library Scripts Tools bin etc lib share api-ms-win-*.dll vcamp140.dll vccorlib140.dll **/*.pdb
    DLLs/_tkinter.pyd DLLs/_test*.pyd
"""
WINDOWS_DLLS = "ffi-*.dll libbz2.dll libcrypto-*.dll libexpat.dll liblzma.dll libssl-*.dll sqlite3.dll"
MKL_KERNELS = "libmkl_def.* libmkl_mc3.* libmkl_avx* libmkl_vml_*"
"""MKL picks one for the processor while it runs, so nothing links them."""
WHEELS = """
    bin share .lock **/*.lib **/*.a **/*.pdb **/*.h **/*.hpp **/*.cuh **/*.pyx **/*.pxd
    **/*.pxi *.dist-info/direct_url.json torch-*.dist-info/licenses/third_party
    numpy/**/tests matplotlib/tests mpl_toolkits/**/tests sympy/**/tests networkx/**/tests shapely/tests mpmath/tests
    torch/include torch/share torch/bin/protoc* torch/**/*.pyi rasterio/*.c rasterio/*.cpp
    cv2/opencv_videoio_ffmpeg* cv2/data/*.xml matplotlib/mpl-data/sample_data
    onnxruntime/transformers onnxruntime/quantization onnxruntime/tools onnxruntime/datasets
    onnxruntime/capi/onnxruntime.dll onnxruntime/capi/libonnxruntime.so*
    shiboken6/msvcp* shiboken6/vc* shiboken6/concrt*
"""
"""Qt's copies of the C++ runtime go because the one beside Python is newer, and the first one loaded serves all."""
QT_KEPT = re.compile(
    r"""(?x)
    \w+\.py | support/.* | (lib)?pyside6\.abi3\..*
    | Qt(Core|Gui|Widgets|Svg)\.(pyd|abi3\.so) | Qt6(Core|Gui|Widgets|Svg)\.dll
    | Qt/lib/lib(icu\w+|Qt6(Core|Gui|Widgets|Svg|DBus|OpenGL|XcbQpa|WaylandClient|WlShellIntegration))\.so.*
    | (Qt/)?plugins/(
        (styles|iconengines|platformthemes|wayland-decoration-client)/.*
        | imageformats/(lib)?q(gif|ico|jpeg|svg|tiff|webp)\..*
        | platforms/(lib)?q(windows|xcb|wayland|wayland-generic|offscreen)\..*
        | platforminputcontexts/lib(compose|ibus).*
        | wayland-shell-integration/lib(xdg|wl)-shell.*
    )"""
)


def matching(folder: Path, patterns: str) -> list[Path]:
    return [path for pattern in patterns.split() for path in folder.glob(pattern)]


def remove_all(paths: Iterable[Path]) -> None:
    for path in list(paths):
        remove(path)


def trim_python(target: Target, root: Path) -> None:
    site = root / target.site
    site.mkdir(exist_ok=True)
    remove_all(path for path in site.iterdir() if not FROM_CONDA.match(path.name))
    remove_all(matching(site.parent, STANDARD_LIBRARY))
    if target is WINDOWS:
        for dll in matching(root / "Library/bin", WINDOWS_DLLS):
            dll.rename(root / "DLLs" / dll.name)  # where they are found without conda's PATH
        remove_all(matching(root, WINDOWS_PYTHON))  # `lib` would clash with `Lib`
    else:
        _trim_linux_python(root, site.parent)


def trim_wheels(site: Path) -> None:
    remove_all(matching(site, WHEELS))
    qt = site / "PySide6"
    remove_all(path for path in qt.rglob("*") if path.is_file() and not QT_KEPT.fullmatch(str(path.relative_to(qt))))
    for folder in sorted(site.rglob("*"), reverse=True):
        if folder.is_dir() and not any(folder.iterdir()):
            remove(folder)


def _trim_linux_python(root: Path, standard_library: Path) -> None:
    remove_all(path for path in root.iterdir() if path.name not in ("bin", "lib", "ssl", "conda-meta"))
    programs = {root / "bin" / name for name in ("python", "python3", standard_library.name, "torch_shm_manager")}
    remove_all(set((root / "bin").iterdir()) - programs)
    used = _with_linked([*programs, *standard_library.rglob("*.so"), *matching(root / "lib", MKL_KERNELS)], root)
    remove_all(set((root / "lib").iterdir()) - used - {standard_library})
    remove_all(path for path in root.rglob("*") if not path.exists())
    for file in used:
        if not file.is_symlink() and "mkl" not in file.name:  # Intel's licence allows no changes
            stripped = file.with_name("stripped")  # the file itself is a hard link into conda's cache
            run("strip", "--strip-unneeded", "-o", stripped, file)
            stripped.replace(file)


def _with_linked(files: list[Path], root: Path) -> set[Path]:
    """These files, and the shipped libraries that they link, directly or not."""
    found: set[Path] = set()
    while files:
        if (file := files.pop()) in found or not file.exists():
            continue
        found.add(file)
        if file.is_symlink():
            files.append(file.parent.joinpath(file.readlink()).parent.resolve() / file.readlink().name)
        else:
            files += [root / "lib" / name for name in re.findall(r"NEEDED.*\[(.*)]", run("readelf", "-d", file))]
    return found
