"""Which bands of a many-banded or deep picture are looked at, and how their values become 8 bits."""

import math
from dataclasses import dataclass

from labelstudio_lite.errors import Error


class BadBands(Error, ValueError):
    """A `ValueError` too, so that the reader of a damaged project or model names that file."""


@dataclass(frozen=True)
class Bands:
    kind: str
    """The pictures that it is meant for, such as `5 × float32`."""
    shown: tuple[int, ...] = ()
    """Counted from 1: one band for grey, or those for red, green and blue. Empty leaves it to the file."""
    limits: tuple[float, float] | None = None
    """The values that are black and white. None takes them from each picture."""

    def __post_init__(self) -> None:
        count = int(self.kind.partition(" ")[0])
        if len(self.shown) not in (0, 1, 3) or not all(1 <= band <= count for band in self.shown):
            raise BadBands(f"Choose one band or three, each from 1 to {count}, not {', '.join(map(str, self.shown))}.")
        if self.limits and not -math.inf < self.limits[0] < self.limits[1] < math.inf:
            raise BadBands("The value for black must be a number below the value for white.")
