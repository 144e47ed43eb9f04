"""Debian systems in a folder, with an ordinary user and a screen."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from tools import WORK, Word, apt_install, as_root, need, remove, run, say, stage

USER = "annotator"
HOME = f"/home/{USER}"
PATIENCE = 900
"""Seconds. Wine on a busy machine is slow."""
OFFLINE = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
T = TypeVar("T")


def isolate() -> None:
    """Start this script anew in namespaces of its own, so that no mount or process outlives it."""
    if os.getpid() != 1:
        command = [*as_root(), "env", f"LABELSTUDIO_LITE_BUILD={WORK}", f"PATH={os.environ['PATH']}:/usr/sbin"]
        command += ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", sys.executable, *sys.argv]
        os.execvp(command[0], command)


def expect(condition: object, claim: str) -> None:
    if not condition:
        sys.exit(f"FAILED  {claim}")
    say(f"ok      {claim}")


def wait_for(condition: Callable[[], T], what: str) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"FAILED  waiting for {what}")
        time.sleep(1)
    return result


@dataclass
class Chroot:
    root: Path
    variables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fresh(cls, name: str, suite: str, *packages: str) -> "Chroot":
        """A throw-away copy of a minimal Debian, which is itself made only once."""
        base, root = WORK / "systems" / suite, WORK / "systems" / f"{name}-trial"
        with stage(base, " ".join(packages)) as stale:
            if stale:
                need({"debootstrap": "debootstrap debian-archive-keyring"})
                say(f"Setting up Debian {suite}")
                base.mkdir(parents=True)
                run("debootstrap", "--variant=minbase", suite, base)
                run("chroot", base, *apt_install(*packages))
        need({"ip": "iproute2"})
        remove(root)
        run("cp", "-a", base, root)
        system = cls(root)
        run("mount", "--bind", root, root)
        run("mount", "-t", "proc", "proc", root / "proc")
        system.share(Path("/sys"), "/sys")
        system.run("useradd", "--create-home", USER, user="root")
        (root / "dev/shm").mkdir(exist_ok=True)
        (root / "dev/shm").chmod(0o1777)
        return system

    def outside(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def inside(self, path: Path) -> str:
        return f"/{path.relative_to(self.root)}"

    def share(self, folder: Path, place: str) -> None:
        self.outside(place).mkdir(parents=True, exist_ok=True)
        run("mount", "--bind", "-o", "ro", folder, self.outside(place))

    def give(self, file: Path, content: bytes) -> Path:
        """A file of the user's own."""
        self.run("mkdir", "-p", self.inside(file.parent))
        file.write_bytes(content)
        shutil.chown(file, file.parent.stat().st_uid)
        return file

    def add_screen(self, number: int) -> None:
        """The server runs outside, so that it brings no libraries that an installer should bring."""
        need({"Xvfb": "xvfb", "openbox": "openbox", "xdotool": "xdotool", "import": "imagemagick"})
        self.variables["DISPLAY"] = os.environ["DISPLAY"] = f":{number}"
        server = ["Xvfb", f":{number}", "-screen", "0", "1366x768x24", "-nolock", "-noreset", "-displayfd", "1"]
        process = subprocess.Popen(server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        if not (process.stdout and process.stdout.readline()):
            sys.exit(f"Xvfb did not start. Is display :{number} in use?")
        subprocess.Popen(["openbox"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        (socket := self.outside(f"/tmp/.X11-unix/X{number}")).parent.mkdir()
        socket.touch()
        run("mount", "--bind", f"/tmp/.X11-unix/X{number}", socket)

    def command(self, *words: Word, user: str = USER) -> list[str]:
        """Only root has a network."""
        variables = {"HOME": HOME, "USER": user, "LANG": "C.UTF-8", "PATH": "/usr/bin:/usr/sbin", **self.variables}
        enter = [
            "chroot",
            f"--userspec={user}:{user}",
            str(self.root),
            "env",
            "-i",
            "-C",
            "/" if user == "root" else HOME,
        ]
        offline = [] if user == "root" else OFFLINE
        return [*offline, *enter, *(f"{name}={value}" for name, value in variables.items()), *map(str, words)]

    def attempt(self, *words: Word, user: str = USER) -> tuple[int, str]:
        # A file, because Wine's background services would hold a pipe open.
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            command = self.command(*words, user=user)
            status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=PATIENCE)
            log.seek(0)
            return status, log.read()

    def run(self, *words: Word, user: str = USER) -> str:
        status, output = self.attempt(*words, user=user)
        if status:
            sys.exit(f"{output}FAILED  {shlex.join(map(str, words))} (status {status})")
        return output
