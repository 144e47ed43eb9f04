"""The Windows installer, under Wine."""

from functools import partial
from pathlib import Path

from build_windows import FOLDER, LIST
from checks import journey, wine
from checks.systems import USER, Chroot, expect, wait_for
from checks.wine import WINE
from product import NAME, TITLE, Product
from tools import DIST, say

ENTRY = rf"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\{NAME}"
LONG_PATH = ";".join(rf"%USERPROFILE%\tool {number}" for number in range(100))
"""Longer than NSIS's strings."""


def check(product: Product, inputs: journey.Inputs) -> None:
    system = wine.start("windows", 81)
    system.share(DIST, "/dist")
    setup = [WINE, f"/dist/{product.setup}", "/S"]
    profile = wine.drive_c(system) / "users" / USER
    folder = profile / "AppData/Local/Programs" / TITLE
    shortcut = profile / f"AppData/Roaming/Microsoft/Windows/Start Menu/Programs/{TITLE}.lnk"
    system.run(WINE, "reg", "add", r"HKCU\Environment", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", LONG_PATH, "/f")

    say("Installing")
    system.run(*setup)
    copy = _copy_in(system, folder)
    expect(copy.run("--version").strip() == product.version, "a silent install, and the command runs")
    on_path = f"{LONG_PATH};{copy.spell(folder / FOLDER / 'bin')}"
    expect(_user_path(system) == on_path, "it is added to a long PATH")
    expect(shortcut.is_file() and product.version in _registry(system, ENTRY), "Start menu and list of apps")
    journey.doctor(copy)
    program = copy.spell(folder / FOLDER / f"{TITLE}.exe")
    with journey.window(system, [WINE, program, "demo"], "demo", "windows-demo"):
        expect(system.attempt(*setup)[0] == 3, "an upgrade is refused while the window is open")
        journey.work(copy, inputs)
    project = copy.spell(copy.flight / "project.lslite")
    # Wine ignores a user's own associations, so this one is followed by hand.
    kind = _registry(system, r"HKCU\Software\Classes\.lslite").split()[-1]
    opener = _registry(system, rf"HKCU\Software\Classes\{kind}\shell\open\command")
    with journey.window(system, [WINE, program, project], "", "windows-project"):
        expect(f'"{program}" "%1"' in opener, "a project file is associated with it, and opens")
    before = journey.users_files(copy)

    own = [system.give(folder / name, b"mine") for name in ("model.pt", f"{FOLDER}/Lib/project.lslite")]
    obsolete = system.give(folder / FOLDER / "obsolete.py", b"")
    with (folder / FOLDER / LIST).open("a", encoding="utf-16-le", newline="\r\n") as listed:
        listed.write(f"{obsolete.name}\n")
    system.run(*setup)
    expect(not obsolete.exists() and _user_path(system) == on_path, "an upgrade replaces the earlier version")
    expect(copy.count(copy.flight), "after it, the project opens")
    _uninstall(system, folder, own)
    expect(not shortcut.exists() and not _registry(system, r"HKCU\Software\Classes\.lslite"), "and its entries")
    expect(journey.users_files(copy) == before, "the project and the model are untouched")

    folder = profile / "Мои файлы"
    own = [system.give(folder / name, b"mine") for name in ("python.exe", "Lib/os.py", "bin/tool.exe")]
    system.run(*setup, *f"/D={copy.spell(folder)}".split())  # NSIS takes the rest of the line, without quotes
    journey.doctor(_copy_in(system, folder))
    _uninstall(system, folder, own)


def _copy_in(system: Chroot, folder: Path) -> journey.Copy:
    spell = partial(wine.spell, system)
    command, python = (spell(folder / FOLDER / name) for name in (f"bin/{NAME}.exe", "python.exe"))
    return journey.Copy(system, (WINE, command), (WINE, python), spell)


def _uninstall(system: Chroot, folder: Path, own: list[Path]) -> None:
    system.run(WINE, wine.spell(system, folder / f"Uninstall {TITLE}.exe"), "/S")
    wait_for(lambda: not _registry(system, ENTRY), "the uninstaller")  # it goes on in a copy of itself
    left = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    spared = left == dict.fromkeys(own, b"mine") and _user_path(system) == LONG_PATH
    expect(spared, f"uninstalling from {folder.name} removes all its files and no others")


def _registry(system: Chroot, *query: str) -> str:
    status, output = system.attempt(WINE, "reg", "query", *query)
    return "" if status else output


def _user_path(system: Chroot) -> str:
    return _registry(system, r"HKCU\Environment", "/v", "Path").partition("REG_EXPAND_SZ")[2].strip()
