"""What every model looks like from outside, and how it is asked to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.labels import LabelClass, ShapeName, Shapes
from labelstudio_lite.labels.bands import Bands

MIN_TILE, MAX_TILE = 64, 8192
Region = tuple[float, float, float, float]
"""Left, top, right, bottom."""


@dataclass(frozen=True)
class ModelChoice:
    """Which network to build, and where, with corrections for what a checkpoint cannot say about itself."""

    name: str = "starter"
    device: str = "auto"
    exact: bool = False
    """Plain float32, with none of the speed-ups that change the last digits."""
    architecture: str | None = None
    class_names: tuple[str, ...] = ()
    input_size: int | None = None
    anchor_sizes: tuple[float, ...] = ()
    anchor_ratios: tuple[float, ...] = ()
    narrow: bool = True
    """Use 16-bit floats and 8-bit integers where the hardware has them."""

    def __post_init__(self) -> None:
        if self.input_size is not None and not MIN_TILE <= self.input_size <= MAX_TILE:
            raise Error(f"The input size must be from {MIN_TILE} to {MAX_TILE} pixels, not {self.input_size}.")
        if not all(0 < value <= MAX_TILE for value in self.anchor_sizes + self.anchor_ratios):
            raise Error(f"Anchor sizes and ratios must be above 0 and at most {MAX_TILE}.")


@dataclass(frozen=True)
class Settings:
    """How to run a model over a picture. None leaves a choice to the model and the picture."""

    min_score: float = 0.05
    shape: ShapeName | None = None
    scale: float | None = None
    """The picture is resized by this before it is cut."""
    tile: int | None = None
    """In resized pixels. 0 gives the model the whole picture, to resize as it would by itself."""
    overlap: float | None = None
    """As a share of the tile."""

    def __post_init__(self) -> None:
        if not 0 <= self.min_score <= 1:
            raise Error(f"The least score must be from 0 to 1, not {self.min_score}.")
        if self.shape not in (None, "box", "rotated", "polygon"):
            raise Error(f"The shape must be box, rotated or polygon, not {self.shape}.")
        if self.scale is not None and not 0.01 <= self.scale <= 8:
            raise Error(f"The scale must be from 0.01 to 8, not {self.scale}.")
        if self.tile and not MIN_TILE <= self.tile <= MAX_TILE:
            raise Error(f"A tile must be from {MIN_TILE} to {MAX_TILE} pixels, or 0 for none, not {self.tile}.")
        if self.overlap is not None and not 0 <= self.overlap <= 0.75:
            raise Error(f"The overlap is a share of the tile, from 0 to 0.75, not {self.overlap}.")


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    architecture: str
    classes: tuple[LabelClass, ...]
    shape: ShapeName
    device: str
    tile: int
    overlap: float = 0.2
    fixed_tile: bool = False
    """The network takes only this size, so smaller tiles would be enlarged or padded."""
    longest_side: int = 0
    """Where the model's own resize makes the shorter side `tile`, what it allows for the longer one."""
    threshold: float = 0.5
    """Where a score slider should start."""
    sizes: Mapping[str, float] = field(default_factory=dict)
    """For a model that knows objects at one size, each class's length. Pictures are resized to match."""
    scales: tuple[float, float, float] = (1, 1, 1)
    """With `sizes`: the least, the usual and the greatest scale to try."""
    resolution: float | None = None
    """With `sizes`: the metres of ground to a pixel of a resized picture, if its training pictures had a known one."""
    bands: tuple[Bands, ...] = ()
    """How it was shown many-banded or deep pictures, which holds wherever a project makes no choice of its own."""
    one_class_each: bool = False
    """It never gives one object under two classes."""
    shape_by_class: bool = False
    """Each class comes in its own shape, of which `shape` is the finest."""
    assumed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    min_score: float
    masks: bool = True
    own_resize: bool = False
    """The tile is a whole picture, which the model may resize as it was trained to."""


class Detector(Protocol):
    info: ModelInfo
    batch: int
    """How many tiles to give it at once. It is halved when memory runs out."""

    def detect(self, tiles: Sequence[Pixels], request: Request) -> list[Shapes]:
        """Scored shapes for tiles of one size, each in its own pixels. Raises `MemoryError` if they do not fit."""


def listed(text: str) -> tuple[str, ...]:
    """Names as a person types them, between commas."""
    return tuple(filter(None, map(str.strip, text.split(","))))


def listed_numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise Error(f"“{text}” is not a list of numbers, such as 16, 32, 64.") from None
