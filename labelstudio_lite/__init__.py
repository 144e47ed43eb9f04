"""Label drone imagery and inspect a detector's predictions.

Each name is imported when it is first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "errors": ("Cancelled", "Error", "InputError"),
    "labels": ("Dataset", "Flag", "ImageRecord", "Kind", "LabelClass", "Origin", "Shapes"),
    "workflows.sources": ("import_labels", "load"),
    "workflows.convert": ("export", "info"),
    "workflows.evaluate": ("evaluate",),
    "compare.evaluation": ("Evaluation",),
    "compare.measures": ("overlap",),
    "compare.report": ("write_report",),
    "workflows.prelabel": ("predict",),
    "workflows.train": ("train",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
