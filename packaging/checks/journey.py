"""What an annotator does with an installed copy, on either system."""

import contextlib
import json
import subprocess
import textwrap
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from checks.systems import HOME, Chroot, expect, wait_for
from product import TITLE
from tools import HERE, WORK, Word, run, say

SCREENSHOTS = WORK / "screenshots"


@dataclass(frozen=True)
class Inputs:
    frame: Path
    gpu_wheels: Path | None


@dataclass(frozen=True)
class Copy:
    system: Chroot
    command: tuple[str, ...]
    python: tuple[str, ...]
    spell: Callable[[Path], str]
    """A path as the program needs it."""

    @property
    def flight(self) -> Path:
        return self.system.outside(f"{HOME}/Мои снимки/飛行 1")

    def run(self, *words: Word) -> str:
        return self.system.run(*self.command, *(self.spell(word) if isinstance(word, Path) else word for word in words))

    def count(self, source: Path) -> int:
        output = self.run("info", source, "--json")
        return json.JSONDecoder().raw_decode(output, output.index("{"))[0]["objects"]


def show(output: str) -> None:
    say(textwrap.indent(output.strip(), " " * 8))


def doctor(copy: Copy) -> None:
    show(report := copy.run("doctor"))
    expect("cannot open a window" not in report, "doctor")


def work(copy: Copy, inputs: Inputs) -> None:
    """Leaves a project and a trained model for the upgrade and the uninstaller to spare."""
    flight, folder = copy.flight, copy.flight.parent
    copy.system.give(flight / f"кадр 1{inputs.frame.suffix}", inputs.frame.read_bytes())
    found, dataset, report = folder / "найдено.json", folder / "набор данных", folder / "отчёт.html"
    show(copy.run("predict", flight, found, "--model", "starter", "--min-score", "0.4"))
    expect(count := copy.count(found), f"predict finds {count} objects, under a path with spaces and non-Latin letters")
    copy.run("import", flight, found, "--layer", "Labels")
    copy.run("export", flight, dataset, "--format", "yolo-obb")
    expect(copy.count(dataset) == count, "import into a project, and export as YOLO")
    copy.run("evaluate", dataset, found, "--report", report)
    expect(report.stat().st_size > 10_000, "evaluate, with a report")
    show(copy.run("train", dataset, model := folder / "модель.safetensors", "--minutes", "0.2"))
    copy.run("predict", flight, folder / "ещё.json", "--model", model)
    expect(model.is_file(), "train, and predict with that model")
    probe = copy.system.give(copy.system.outside(f"{HOME}/probe.py"), (HERE / "checks/probe.py").read_bytes())
    for part in ("window", "models"):
        show(copy.system.run(*copy.python, "-I", copy.spell(probe), part))
        expect(True, f"every library that the {part} may load")
    if inputs.gpu_wheels:
        copy.system.share(inputs.gpu_wheels, "/wheels")
        show(copy.run("gpu", "enable", "--force", "--wheels", copy.system.outside("/wheels")))
        show(copy.run("gpu", "disable"))
        expect(True, "the GPU set-up, from a folder of wheels")


def users_files(copy: Copy) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in copy.flight.parent.rglob("*") if file.is_file()}


@contextlib.contextmanager
def window(system: Chroot, command: list[str], title: str, picture: str) -> Iterator[None]:
    """Open the window, take its picture, and close it as a user would."""
    subprocess.Popen(system.command(*command), stdin=subprocess.DEVNULL)
    wait_for(lambda: _windows(f"{title}.*{TITLE}"), f"a window on {title}")
    SCREENSHOTS.mkdir(exist_ok=True)
    file = SCREENSHOTS / f"{picture}.png"
    wait_for(lambda: _shows_a_picture(file), "the window's picture")
    time.sleep(5)  # the panels follow
    expect(_shows_a_picture(file), f"the window shows a picture: see {file}")
    yield
    run("xdotool", "key", "alt+F4")
    wait_for(lambda: not _windows(TITLE), "the window to close")


def _shows_a_picture(file: Path) -> bool:
    run("import", "-window", "root", file)
    return int(run("identify", "-format", "%k", file)) > 5000  # more colours than the window has by itself


def _windows(title: str) -> bytes:
    return subprocess.run(["xdotool", "search", "--onlyvisible", "--name", title], capture_output=True).stdout
