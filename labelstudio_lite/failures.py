"""Failures that nobody foresaw. A person is told one plain line, and the details go to a log."""

import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from labelstudio_lite import __version__, paths
from labelstudio_lite.errors import Cancelled, Error

LOG_BYTES = 1_000_000
MESSAGE_LENGTH = 200
REPEAT_SECONDS = 2


class Unexpected(Error):
    """A fault of the program, not of its input. Its notes and its cause are for the log."""


def log_file() -> Path:
    return paths.data_dir() / "errors.log"


def told(error: BaseException) -> Error | OSError:
    """What a person is to be told: the error itself, or, after logging one that was not foreseen, an `Unexpected`."""
    if isinstance(error, Error | OSError):
        if isinstance(error, Unexpected):
            _log(error)
        return error
    _log(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
    return Unexpected(f"Something went wrong ({cause[:MESSAGE_LENGTH]}{'…' * (len(cause) > MESSAGE_LENGTH)}).")


@contextmanager
def caught(tell: Callable[[Error | OSError], object]) -> Iterator[None]:
    """Meanwhile, an exception that nothing handles is `told`, on the thread that raised it."""
    last = "", 0.0

    def hook(error: BaseException | None) -> None:
        nonlocal last
        if error is None or isinstance(error, SystemExit | Cancelled):
            return
        if repr(error) != last[0] or time.monotonic() > last[1] + REPEAT_SECONDS:  # as in every repaint
            last = repr(error), time.monotonic()
            tell(told(error))

    before = sys.excepthook, threading.excepthook
    sys.excepthook = lambda kind, error, trace: hook(error)
    threading.excepthook = lambda failure: hook(failure.exc_value)
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook = before


def _log(error: BaseException) -> None:
    import logging.handlers  # only now, since every command imports this module
    import platform

    entry = {
        "msg": f"{__version__}, Python {platform.python_version()}, {platform.platform()}",
        "exc_info": (type(error), error, error.__traceback__),
    }
    try:
        log_file().parent.mkdir(parents=True, exist_ok=True)
        log = logging.handlers.RotatingFileHandler(log_file(), "a", LOG_BYTES, 1, "utf-8", errors="backslashreplace")
        with closing(log):  # not held open, since other windows and commands share it
            log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            log.handle(logging.makeLogRecord(entry))
    except OSError:
        traceback.print_exception(error)
