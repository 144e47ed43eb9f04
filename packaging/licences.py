"""The licences of everything that is shipped, in one folder with an index."""

import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from tools import write

LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|thirdpartynotices)(?!.*\.py[ci]?$)", re.IGNORECASE)
COMMON_TEXTS = ("Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3")
PREFACE = """\
Label Studio Lite is under the MIT licence. It is shipped with the software below, whose licences are in the files
beside this one. Where a package names a licence without giving its text, the text is in `common`.

Qt and PySide6 are used under the GNU LGPL, version 3, as unchanged shared libraries that you may replace. The Qt
Project publishes their source. Icons are from Material Design Icons (Apache-2.0), through QtAwesome.

Video is decoded by FFmpeg (GNU LGPL, version 3 or later), in the shared libraries that come unchanged with PyAV, in
`av.libs`. Those link further libraries, among them x264 and x265, which are under the GNU GPL, version 2 or later.
Label Studio Lite never calls these two encoders, but FFmpeg as it is shipped here may be passed on only under the
terms of the GPL, version 3. The build scripts, which name the source of each library, are at
https://github.com/PyAV-Org/pyav-ffmpeg.
"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    texts: list[Path]


def collect(root: Path, site: Path) -> None:
    folder = root / "licences"
    packages = sorted([*from_conda(root), *from_wheels(site)], key=lambda package: package.name.lower())
    for package in packages:
        texts = dict.fromkeys(file.read_text(encoding="utf-8", errors="replace") for file in package.texts)
        if texts:  # in one file, since their own paths would be too long for Windows
            write(folder / f"{package.name}-{package.version}.txt", f"\n\n{'-' * 79}\n\n".join(texts))
    (folder / "common").mkdir()
    for name in COMMON_TEXTS:
        shutil.copy(f"/usr/share/common-licenses/{name}", folder / "common" / f"{name}.txt")
    rows = "".join(f"{package.name:<28}{package.version:<20}{package.licence}\n" for package in packages)
    write(folder / "README.txt", f"{PREFACE}\n{rows}")


def from_conda(root: Path) -> Iterator[Package]:
    """The packages of which a file is left, and which no wheel has replaced."""
    for file in root.glob("conda-meta/*.json"):
        record = json.loads(file.read_text(encoding="utf-8"))
        places = [name.replace("Library/bin", "DLLs") for name in record["files"] if "site-packages" not in name]
        if record["name"] == "torchvision" or any((root / name).exists() for name in places):
            texts = sorted(Path(record["extracted_package_dir"]).glob("*/licenses/**/*"))
            yield Package(record["name"], record["version"], record["license"], [*filter(Path.is_file, texts)])


def from_wheels(site: Path) -> Iterator[Package]:
    for wheel in distributions(path=[str(site)]):
        facts = wheel.metadata
        classified = [line.split(" :: ")[-1] for line in facts.get_all("Classifier", []) if line.startswith("License")]
        names = [*facts.get_all("License-Expression", []), *classified, *facts.get_all("License", []), "see its text"]
        files = [site / file for file in wheel.files or [] if any(map(LICENCE_FILE.match, file.parts))]
        yield Package(wheel.name, wheel.version, names[0].partition("\n")[0], [*filter(Path.is_file, files)])
