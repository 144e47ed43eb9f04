"""Phrases for notes and accounts."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('s', 'x')) else 's'}"


def examples(names: Sequence[str]) -> str:
    return " ".join(", ".join(names[:3]).splitlines()) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
