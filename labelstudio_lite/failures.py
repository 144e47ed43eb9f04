"""Failures that nobody foresaw. A person is told one plain line, and the details go to a log."""

import logging
import platform
import traceback
from contextlib import closing
from logging.handlers import RotatingFileHandler
from pathlib import Path

from labelstudio_lite import __version__, paths
from labelstudio_lite.errors import Error

LOG_BYTES = 1_000_000
MESSAGE_LENGTH = 200


class Unexpected(Error):
    """A fault of the program, not of its input. Its notes and its cause are for the log."""


def log_file() -> Path:
    return paths.data_dir() / "errors.log"


def is_unexpected(error: BaseException) -> bool:
    return isinstance(error, Unexpected) or not isinstance(error, Error | OSError)


def record(error: BaseException) -> Unexpected:
    """Log it, or print it if the log cannot be written, and give what a person is to be told."""
    entry = {"msg": f"{__version__}, Python {platform.python_version()}, {platform.platform()}"}
    try:
        log_file().parent.mkdir(parents=True, exist_ok=True)
        log = RotatingFileHandler(log_file(), "a", LOG_BYTES, 1, "utf-8", errors="backslashreplace")
        with closing(log):  # not held open, since other windows and commands share it
            log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            log.handle(logging.makeLogRecord(entry | {"exc_info": (type(error), error, error.__traceback__)}))
    except OSError:
        traceback.print_exception(error)
    if isinstance(error, Unexpected):
        return error
    cause = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
    return Unexpected(f"Something went wrong ({cause[:MESSAGE_LENGTH]}{'…' * (len(cause) > MESSAGE_LENGTH)}).")
