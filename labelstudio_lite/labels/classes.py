"""The classes that shapes belong to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LabelClass:
    """Shapes refer to a class by name. Its place in the list of classes is its YOLO number."""

    name: str
    color: str = ""
    """`#rrggbb`, or empty until a project gives it one."""
    source_id: int | None = None
    """Its id in the COCO file that it came from, which exports keep."""
    hidden: bool = False
    locked: bool = False
