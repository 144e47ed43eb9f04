"""Names that are safe and distinct as files on every system."""

import re
from collections.abc import Callable, Iterable

from labelstudio_lite.formats.label_set import is_layout
from labelstudio_lite.labels.dataset import without_suffix

_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^\.|[. ]$')
_DEVICE = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)
_MAX_BYTES = 200


def safe_part(text: str) -> str:
    """One folder's or file's name."""
    safe = _UNSAFE.sub("_", text) or "_"
    if len(safe) * 4 > _MAX_BYTES:
        safe = safe.encode()[-_MAX_BYTES:].decode(errors="ignore")
    return f"_{safe}" if _DEVICE.match(safe) else safe


def plain_name(name: str) -> str:
    """Without folders such as `images` and `train`, which each format lays out in its own way."""
    *folders, last = name.replace("\\", "/").split("/")
    return "/".join([*(folder for folder in folders if folder not in ("", ".", "..") and not is_layout(folder)), last])


def file_names(names: Iterable[str], scopes: Iterable[str], *, by_stem: bool) -> list[str]:
    """Relative paths that differ within each scope, whatever the letter case, and with `by_stem` the extension."""
    taken: dict[tuple[str, str], int] = {}
    result = []
    for given, scope in zip(names, scopes, strict=True):
        name = "/".join(map(safe_part, plain_name(given).split("/")))
        stem = without_suffix(name)
        suffix = name[len(stem) :]
        if by_stem and stem.rpartition("/")[2].lower() == "classes":  # its label file would pass for the class list
            stem += "_"
        first = (scope, (stem if by_stem else name).casefold())
        key, base = first, stem
        while key in taken:
            taken[first] += 1
            stem = f"{base}_{taken[first]}"
            key = (scope, (stem if by_stem else stem + suffix).casefold())
        taken[key] = 1
        result.append(stem + suffix)
    return result


def class_names(names: list[str], rule: Callable[[str], str], notes: list[str]) -> dict[str, str]:
    """Each class's name under a format's rule. Classes stay distinct, and every change is noted."""
    taken: set[str] = set()
    result = {}
    for name in sorted(names, key=lambda name: rule(name) != name):
        new = base = rule(name)
        number = 1
        while new.casefold() in taken:
            number += 1
            new = f"{base}_{number}"
        taken.add(new.casefold())
        result[name] = new
    if changed := [f"{old} → {new}" for old, new in result.items() if old != new]:
        notes.append(f"Classes were renamed to suit the format: {', '.join(changed)}.")
    return {name: result[name] for name in names}
