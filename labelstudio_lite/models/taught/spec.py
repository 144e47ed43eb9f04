"""A model file: one safetensors file with the weights and their `Spec`. Nothing here needs torch."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from labelstudio_lite.errors import InputError
from labelstudio_lite.labels import ShapeName
from labelstudio_lite.labels.bands import Bands

FORMAT_VERSION = 2
METADATA_KEY = "labelstudio-lite"

Architecture = Literal["compact-rcnn-resnet18", "rcnn-resnet50-fpn"]
COMPACT: Architecture = "compact-rcnn-resnet18"
FULL: Architecture = "rcnn-resnet50-fpn"
Size = Annotated[float, msgspec.Meta(ge=1, le=4096)]
Scale = Annotated[float, msgspec.Meta(ge=0.001, le=8)]
Weights = dict[str, NDArray[Any]]


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    """Stored as JSON in the safetensors metadata. Later releases must read every earlier version."""

    version: int
    architecture: Architecture
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=10_000)]
    shapes: tuple[ShapeName, ...]
    """What each class is drawn as."""
    sizes: tuple[Size, ...]
    """For each class, the length in pixels at which the network saw it most."""
    anchors: Annotated[tuple[tuple[Size, Size], ...], msgspec.Meta(min_length=1, max_length=16)]
    scales: tuple[Scale, Scale, Scale]
    """The least, the usual and the greatest factor that brought a training picture's objects to `sizes`."""
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    """The score from which a detection is more likely right than wrong."""
    trims: bool = False
    """Its labels covered only what is in the picture, so its rotated boxes are cut back at the edge."""
    learnt: tuple[str, ...] | None
    """Checksums of the pictures that it has learnt from, so that none of them is scored on. None if unknown."""
    set_aside: tuple[str, ...] = ()
    """Checksums of its validation pictures, which stay that when it is taught again."""
    resolution: Annotated[float, msgspec.Meta(gt=0, le=1e6)] | None = None
    """The metres of ground to a pixel at which objects have their `sizes`, if known."""
    bands: tuple[Bands, ...] = ()
    """The choices under which it saw its pictures."""

    def __post_init__(self) -> None:
        if not len(self.classes) == len(self.sizes) == len(self.shapes):
            raise ValueError("it must give one size and one shape for each class")

    @property
    def turns(self) -> bool:
        """Whether its proposals have an angle."""
        return set(self.shapes) != {"box"}


class _Versioned(msgspec.Struct):
    version: int


class _Version1(msgspec.Struct):
    """The fields that version 2 replaced. The weights are laid out alike."""

    classes: list[str]
    shape: str
    anchor: float


def read_spec(path: Path) -> Spec | None:
    """None for a safetensors file that another program made."""
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(METADATA_KEY)
        if text is None:
            return None
        version, fields = msgspec.json.decode(text, type=_Versioned).version, msgspec.json.decode(text)
        if version > FORMAT_VERSION:
            raise InputError(path, "this model was made by a later release of Label Studio Lite; please update")
        if version == 1:
            old = msgspec.convert(fields, _Version1)
            fields |= {"shapes": [old.shape] * len(old.classes), "anchors": [[old.anchor] * 2], "learnt": None}
        return msgspec.convert(fields, Spec)
    except (SafetensorError, ValueError, RecursionError) as error:
        raise InputError(path, f"the model file is damaged ({error})") from error


def write_model(path: Path, spec: Spec, weights: Weights) -> None:
    """Never leaves half a file."""
    temporary = path.with_name(f".{path.name}.tmp")
    temporary.write_bytes(safetensors.numpy.save(weights, {METADATA_KEY: msgspec.json.encode(spec).decode()}))
    temporary.replace(path)
