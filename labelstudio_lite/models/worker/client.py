"""The parent's side of the worker."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Generator
from pathlib import Path
from typing import IO, Any, Self

from labelstudio_lite.failures import Unexpected
from labelstudio_lite.models.errors import Unavailable, WorkerDied
from labelstudio_lite.models.gpu import card, environment
from labelstudio_lite.models.worker import server
from labelstudio_lite.progress import Progress, silent

PYTHON_VARIABLE = "LABELSTUDIO_LITE_PYTHON"
POLL_SECONDS = 0.1
CANCEL_SECONDS = 1.0
"""How long a cancelled job has to stop by itself, which keeps its model loaded."""
ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1",
    "PYTHONIOENCODING": "utf-8",
    # glibc would hand each large tensor back to the system, which would have to clear its pages again for the next.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    # torch's idle threads would spin for so long that a core taken by another program slowed a run severalfold.
    "GOMP_SPINCOUNT": "10000",
}
Message = tuple[str, Any]
_workers: "weakref.WeakValueDictionary[int, Worker]" = weakref.WeakValueDictionary()


class Worker:
    """A process that starts on first use, runs one job at a time, and starts anew if it has died."""

    def __init__(self, python: str | os.PathLike[str] | None = None, *, packages: Path | None = None) -> None:
        """`packages` is a folder to import from first. With no other Python named, it is the GPU set-up's."""
        chosen = python or os.environ.get(PYTHON_VARIABLE)
        self.python = os.fspath(chosen or sys.executable)
        self._packages, self._follows_gpu = packages, not (chosen or packages)
        self._broken: Path | None = None
        self._process: _Process | None = None
        self._turn = threading.Lock()
        _workers[id(self)] = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        return self._process.popen.pid if self._process else None

    def close(self) -> None:
        """End the process. Any thread may call this."""
        if process := self._process:
            self._process = None
            process.end()

    def run(self, target: str, progress: Progress = silent, **arguments: Any) -> Generator[Any]:
        """Yield what the generator `module:function` yields in the worker. Closing this one cancels it."""
        while not self._turn.acquire(timeout=POLL_SECONDS):
            progress(0, 0, "Waiting for another model job")
        try:
            yield from self._converse(target, arguments, progress)
        finally:
            self._turn.release()

    def _wanted_packages(self) -> Path | None:
        packages = environment.current() if self._follows_gpu else self._packages
        return None if packages == self._broken else packages

    def _converse(self, target: str, arguments: dict[str, Any], progress: Progress) -> Generator[Any]:
        packages = self._wanted_packages()
        if self._process is None or self._process.popen.poll() is not None or self._process.packages != packages:
            self.close()
            self._process = _Process(self.python, packages)
        process, state = self._process, (0.0, 0.0, "Starting the model process")
        # Pickled apart, so that a library which is missing there fails the job, not the pipe.
        process.send((target, pickle.dumps(arguments, server.PICKLE_PROTOCOL)))
        try:
            while (message := process.receive())[0] in ("waiting", "progress", "item"):
                if message[0] == "item":
                    yield message[1]
                state = message[1] if message[0] == "progress" else state
                progress(*state)
        except BaseException:
            if not process.cancel():
                self.close()
            raise
        kind, content = message
        if kind == "error":
            raise content
        if kind == "done":
            return
        closed = self._process is not process
        self.close()  # after an unforeseen failure, CUDA or a half-imported torch may be in any state
        if kind == "failed":
            failure = Unexpected(f"The model failed: {content[0]}")
            failure.add_note(content[1])
            raise failure
        if kind == "died":
            raise WorkerDied(f"the model process ended unexpectedly ({content})")
        if packages and self._follows_gpu and not closed:  # the program's own PyTorch may still work
            self._broken = packages
            yield from self._converse(target, arguments, progress)
            return
        if packages:
            raise Unavailable(f"The GPU’s PyTorch does not start ({content}).")
        raise Unavailable(
            f"Models cannot run, because PyTorch does not start ({content}). To repair it, run the installer again, "
            "or, if pip installed the program: "
            f'"{self.python}" -m pip install --force-reinstall torch torchvision'
        )


def close_outdated() -> None:
    """End the idle workers whose packages are no longer the ones switched on, so that those can be deleted."""
    for reference in _workers.valuerefs():
        if (worker := reference()) and worker._turn.acquire(blocking=False):
            try:
                if (process := worker._process) and process.packages != worker._wanted_packages():
                    worker.close()
            finally:
                worker._turn.release()


class _Process:
    def __init__(self, python: str, packages: Path | None) -> None:
        self.packages, variables = packages, os.environ | ENVIRONMENT
        if packages:
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(packages), variables.get("PYTHONPATH")]))
        log = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the process has ended
        try:
            self.popen = subprocess.Popen(
                [python, "-P", server.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=variables,
                creationflags=card.NO_WINDOW,
            )
        except OSError as error:
            log.close()
            raise Unavailable(f"Models cannot run, because {python} does not start ({error.strerror}).") from error
        self.messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        reader = threading.Thread(target=_read, args=(self.popen, log, self.messages), daemon=True)
        reader.start()
        release = environment.hold(packages) if packages else lambda: None
        self.end = weakref.finalize(self, _end, self.popen, reader, release)

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError, ValueError):  # it has died, and the reader will say how
            server.send(self.popen.stdin, message)

    def receive(self) -> Message:
        try:
            return self.messages.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return "waiting", None

    def cancel(self) -> bool:
        """Whether the job stopped in time."""
        self.send(server.CANCEL)
        deadline = time.monotonic() + CANCEL_SECONDS
        while time.monotonic() < deadline:
            if (kind := self.receive()[0]) not in ("waiting", "progress", "item"):
                return kind in ("done", "error")
        return False


def _read(popen: subprocess.Popen[bytes], log: IO[bytes], messages: queue.SimpleQueue[Message]) -> None:
    assert popen.stdout
    with popen.stdout as replies, log:
        # Whatever Python's own start-up printed comes before the greeting.
        greeted, started = any(line.endswith(server.GREETING) for line in replies), False
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while greeted:
                messages.put(pickle.load(replies))
                started = True
        popen.kill()
        code = popen.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - 300))
        last_words = log.read().decode(errors="replace").strip().splitlines()[-1:]
    messages.put(("died" if started else "unavailable", ": ".join([f"exit code {code}", *last_words])))


def _end(popen: subprocess.Popen[bytes], reader: threading.Thread, release: Callable[[], None]) -> None:
    assert popen.stdin
    popen.kill()
    with contextlib.suppress(OSError):
        popen.stdin.close()
    if reader is not threading.current_thread():
        reader.join(5)
    release()
