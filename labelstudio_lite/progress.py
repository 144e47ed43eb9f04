"""How a long job reports, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[float, float, str], None]
"""Called with (done, total, what is happening); a total of 0 means unknown.

Jobs call it several times a second, even while they wait, because it stops them by raising `Cancelled`.
"""


def silent(done: float, total: float, text: str) -> None:
    """The default `Progress`: shows nothing and never cancels."""
