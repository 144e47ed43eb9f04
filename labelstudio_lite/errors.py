"""The failures that are shown to a person as one plain line."""

from os import PathLike


class Error(Exception):
    """A failure whose message is complete as it stands."""


class InputError(Error):
    """A file cannot be used. The message names it, the line if known, and the cause."""

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        place = "" if self.line is None else f", line {self.line}"
        return f"{self.path}{place}: {' '.join(self.cause.splitlines())}"


class Cancelled(Error):
    """Raised by a progress callback to stop the job that called it."""
