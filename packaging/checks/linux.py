"""The .deb and the archive, on a Debian that has nothing else."""

import re

from checks import journey
from checks.systems import HOME, Chroot, expect
from product import NAME, Product
from targets import LINUX_HOME
from tools import DIST, apt_install, say

OPTIONAL = "libqgtk3.so"
"""Qt loads it only on a GTK desktop."""


def check(product: Product, inputs: journey.Inputs) -> None:
    system = Chroot.fresh("linux", "bookworm", "xz-utils")
    system.share(DIST, "/dist")
    system.add_screen(82)
    say("Installing")
    system.run(*apt_install(f"/dist/{product.deb}"), user="root")
    copy = journey.Copy(system, (NAME,), (f"{LINUX_HOME}/bin/python3",), system.inside)
    expect(copy.run("--version").strip() == product.version, "the .deb installs, and the command is on the PATH")
    missing = _missing_libraries(system)
    expect(not missing, f"its dependencies bring every library {' '.join(missing)}".strip())
    share = system.outside("/usr/share")
    expect("*.lslite" in (share / "mime/globs2").read_text(encoding="utf-8"), "the MIME type is registered")
    entry, icon = share / f"applications/{NAME}.desktop", share / f"icons/hicolor/48x48/apps/{NAME}.png"
    expect(entry.is_file() and icon.is_file(), "the menu has an entry with an icon")
    journey.doctor(copy)
    with journey.window(system, [NAME, "demo"], "demo", "linux-demo"):
        journey.work(copy, inputs)
    before = journey.users_files(copy)

    notes = system.outside(f"{LINUX_HOME}/notes.txt")
    notes.write_text("The administrator's own", encoding="utf-8")
    system.run("dpkg", "--install", f"/dist/{product.deb}", user="root")
    expect(copy.count(copy.flight) and notes.is_file(), "after an upgrade, the project opens")
    system.run("dpkg", "--purge", NAME, user="root")
    left = [*system.outside(LINUX_HOME).rglob("*"), *system.outside("/usr").rglob(f"{NAME}*")]
    expect(left == [notes], "uninstalling removes all its files and no others")
    expect(journey.users_files(copy) == before, "the project and the model are untouched")

    place = f"{HOME}/Мои программы"
    system.run("mkdir", place)
    system.run("tar", "-xf", f"/dist/{product.archive}", "-C", place)
    system.run("ln", "-s", f"{place}/{NAME}/{NAME}", "link")
    moved = journey.Copy(system, (f"{HOME}/link",), (), system.inside)
    journey.doctor(moved)
    project = system.inside(copy.flight / "project.lslite")
    with journey.window(system, [*moved.command, project], "", "linux-project"):
        expect(True, f"the archive runs from {place}, through a link")


def _missing_libraries(system: Chroot) -> list[str]:
    """Those that a shipped file links, and that neither the system nor the package has."""
    shipped = {file.name: file for file in system.outside(LINUX_HOME).rglob("*.so*") if file.name != OPTIONAL}
    _, report = system.attempt("ldd", *map(system.inside, shipped.values()))
    return sorted(set(re.findall(r"(\S+) => not found", report)) - set(shipped))
