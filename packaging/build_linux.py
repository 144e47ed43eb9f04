"""The .deb, and the same folder as an archive for other distributions."""

import runpy
import shutil
from pathlib import Path

import icons
import runtime
from product import NAME, Product
from targets import GLIBC, LINUX, LINUX_HOME
from tools import DIST, WORK, emptied, need, run, say, size_of, write

DEPENDS = (
    f"libc6 (>= {GLIBC})",
    "libgcc-s1",
    "libstdc++6",
    "zlib1g",
    "libexpat1",
    "libwayland-client0",
    "libwayland-cursor0",
    "hicolor-icon-theme",
    "shared-mime-info",
)
"""Besides what run.py installs for Qt. `check.py` looks for any library that is still missing."""


def build(product: Product, *, quick: bool) -> list[Path]:
    need({"strip": "binutils", "xz": "xz-utils", "desktop-file-validate": "desktop-file-utils"})
    package = emptied(WORK / "linux/package")
    root = runtime.assemble(LINUX, product, package / LINUX_HOME.lstrip("/"))
    write(root / NAME, product.filled(f"linux/{NAME}"), executable=True)
    _add_desktop_files(product, package / "usr")
    control = product.filled("linux/control", depends=", ".join(depends(product)), kilobytes=size_of(package) // 1024)
    write(package / "DEBIAN/control", control)
    run("chmod", "-R", "u=rwX,go=rX", package)

    say(f"Compressing {size_of(root) / 1e6:.0f} MB, twice")
    deb, archive = package.parent / product.deb, package.parent / product.archive
    run("dpkg-deb", "--root-owner-group", "-Zzstd", f"-z{1 if quick else 12}", "--build", package, deb)
    options = ["--owner=0", "--group=0", "--sort=name", f"--use-compress-program=xz -T0 -{0 if quick else 2}"]
    run("tar", *options, "-cf", archive, "-C", root.parent, root.name)
    return [Path(shutil.move(file, DIST / file.name)) for file in (deb, archive)]


def depends(product: Product) -> list[str]:
    script = runpy.run_path(str(product.source / "run.py"))
    for_qt = {script["package_for"](need, "apt-get") for need in [*script["QT_LIBRARIES"], script["FONT"]]}
    return [*DEPENDS, *sorted(for_qt)]


def _add_desktop_files(product: Product, usr: Path) -> None:
    """dpkg's triggers bring the menu, the icons and the MIME types up to date, so no script is needed."""
    write(entry := usr / f"share/applications/{NAME}.desktop", product.filled(f"linux/{NAME}.desktop"))
    run("desktop-file-validate", entry)
    write(usr / f"share/mime/packages/{NAME}.xml", product.filled(f"linux/{NAME}.xml"))
    for size in icons.SIZES:
        icons.png(product, size, usr / f"share/icons/hicolor/{size}x{size}/apps/{NAME}.png")
    licence = (product.source / "LICENSE").read_text(encoding="utf-8")
    write(usr / f"share/doc/{NAME}/copyright", f"{licence}\nThird-party licences are in {LINUX_HOME}/licences.\n")
    (usr / "bin").mkdir()
    (usr / "bin" / NAME).symlink_to(f"{LINUX_HOME}/{NAME}")
