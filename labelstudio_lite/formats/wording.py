"""Phrases for notes and accounts."""

from collections.abc import Sequence

from labelstudio_lite.labels import Kind


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('s', 'x')) else 's'}"


def examples(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


KIND_NAMES = {Kind.BOX: "box", Kind.ROTATED: "rotated box", Kind.POLYGON: "polygon"}
