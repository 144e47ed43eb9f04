"""How each shape looks, and where that differs from how it looked."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from PySide6.QtGui import QColor

from labelstudio_lite.geometry.arrays import Floats, Ints
from labelstudio_lite.labels import Flag, Kind, LabelClass, Shapes
from labelstudio_lite.labels.colors import PALETTE
from labelstudio_lite.labels.layers import Role

HIDDEN, WHITE, GREY = 0, 0xFFFFFFFF, 0xFFB8BEC6


class Stroke(IntEnum):
    SOLID = 0
    DASHED = 1
    DOTTED = 2


DASHES = {Stroke.SOLID: [], Stroke.DASHED: [6.0, 5.0], Stroke.DOTTED: [1.0, 4.0]}
ROLE_STROKES: dict[Role, Stroke] = {"labels": Stroke.SOLID, "predictions": Stroke.DASHED, "truth": Stroke.DOTTED}


@dataclass(frozen=True)
class Look:
    """The choices of the Display panel."""

    by_instance: bool = False
    names: bool = True
    crosshair: bool = True
    minimap: bool = True
    fill: int = 0
    """Opacity, in per cent."""
    brightness: int = 0
    contrast: int = 0


@dataclass(frozen=True, eq=False)
class Styled:
    """One layer's shapes in order of id, with a colour (0xAARRGGBB, or `HIDDEN`) and a `Stroke` for each."""

    shapes: Shapes
    color: Ints
    stroke: Ints

    @cached_property
    def typical_size(self) -> float:
        sample = self.shapes.extent[:: max(1, len(self.shapes) // 200)]
        return float(np.median(sample)) if len(sample) else np.inf

    def suits(self, shapes: Shapes) -> bool:
        """Whether `default_style` would give them these colours, as it does after shapes have only been moved."""
        return all(getattr(self.shapes, name) is getattr(shapes, name) for name in ("id", "label", "flags"))

    def recoloured(self, ids: Ints, color: int) -> Styled:
        colors = self.color.astype(np.int64)
        colors[self.shapes.rows_of(ids)] = color
        return Styled(self.shapes, colors, self.stroke)


def argb(color: str) -> int:
    return QColor(color).rgba()


def default_style(shapes: Shapes, role: Role, classes: tuple[LabelClass, ...], look: Look) -> Styled:
    if look.by_instance:
        color = np.array(list(map(argb, PALETTE)), np.int64)[shapes.id % len(PALETTE)]
    else:
        palette = np.array([*(argb(entry.color) for entry in classes), argb(PALETTE[0])], np.int64)
        color = palette[shapes.label_index([entry.name for entry in classes])]
    return Styled(shapes, np.where(shapes.has(Flag.IGNORE), GREY, color), np.full(len(shapes), ROLE_STROKES[role]))


def differences(old: Styled | None, new: Styled | None) -> Floats:
    """The (N, 4) bounds, old and new, of every shape that must be drawn again."""
    if old is new:
        return np.empty((0, 4))
    if old is None or new is None or not len(old.shapes) or not len(new.shapes):
        return np.concatenate([styled.shapes.bounds for styled in (old, new) if styled])
    a, b = old.shapes, new.shapes
    aligned = a.id is b.id or np.array_equal(a.id, b.id)
    at = slice(None) if aligned else np.searchsorted(a.id, b.id).clip(max=len(a) - 1)
    pairs = [(getattr(a, name), getattr(b, name)) for name in ("id", "flags", "kind", "label", "corners")]
    same = np.ones(len(b), dtype=bool)
    for before, after in (*pairs, (old.color, new.color), (old.stroke, new.stroke)):
        if before is not after:
            same[np.flatnonzero(before[at] != after) // (after.size // len(after))] = False
    if a.outline is not b.outline:
        drawn = np.flatnonzero(same & (b.kind == Kind.POLYGON))
        same[drawn] = list(map(operator.is_, a.outline[at][drawn], b.outline[drawn]))
    changed = np.flatnonzero(~same)
    gone = changed if isinstance(at, slice) else np.delete(np.arange(len(a)), at[same])
    return np.concatenate([a.bounds[gone], b.bounds[changed]])
