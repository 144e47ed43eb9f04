"""The program as it was last committed. Uncommitted work never reaches an installer."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from tools import HERE, ROOT, emptied, run, tool

NAME = "labelstudio-lite"
TITLE = "Label Studio Lite"
PUBLISHER = "Label Studio Lite contributors"


@dataclass(frozen=True)
class Product:
    source: Path
    version: str
    summary: str
    dependencies: list[str]
    test_dependencies: list[str]

    @property
    def setup(self) -> str:
        return f"{NAME}-{self.version}-setup.exe"

    @property
    def deb(self) -> str:
        return f"{NAME}_{self.version}_amd64.deb"

    @property
    def archive(self) -> str:
        return f"{NAME}-{self.version}-linux-x86_64.tar.xz"

    def filled(self, template: str, **more: object) -> str:
        """A file of this folder, with each @NAME@ replaced."""
        values = {"name": NAME, "title": TITLE, "publisher": PUBLISHER, **vars(self), **more}
        text = (HERE / template).read_text(encoding="utf-8")
        return re.sub(r"@([A-Z_]+)@", lambda found: str(values[found[1].lower()]), text)

    def wheel(self) -> Path:
        run(tool("uv"), "build", "-q", "--wheel", "--python", tool("python"), self.source)
        return next(self.source.glob("dist/*.whl"))


def read(source: Path) -> Product:
    project = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    tests = project["optional-dependencies"]["dev"]
    return Product(source, project["version"], project["description"], project["dependencies"], tests)


def committed(folder: Path) -> Product:
    archive = emptied(folder) / "source.tar"
    run("git", "archive", "--output", archive, "HEAD", cwd=ROOT)
    run("tar", "-xf", archive, "-C", folder)
    return read(folder)
