"""What a model file says about itself. Reading it needs no torch."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from safetensors import SafetensorError, safe_open

from labelstudio_lite.errors import InputError

FORMAT_VERSION = 1
METADATA_KEY = "labelstudio-lite"

Size = Annotated[float, msgspec.Meta(ge=1, le=4096)]
Scale = Annotated[float, msgspec.Meta(ge=0.001, le=8)]


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    """Stored as JSON in the safetensors metadata. Later releases must read every earlier version."""

    version: int
    architecture: Literal["compact-rcnn-resnet18"]
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=10_000)]
    shape: Literal["box", "rotated"]
    sizes: tuple[Size, ...]
    """For each class, the length in pixels at which the network saw it most."""
    anchor: Size
    scales: tuple[Scale, Scale, Scale]
    """The least, the usual and the greatest factor that brought a training picture's objects to `sizes`."""
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    """The score from which a detection is more likely right than wrong."""

    def __post_init__(self) -> None:
        if len(self.sizes) != len(self.classes):
            raise ValueError("it must give one size for each class")


class _Versioned(msgspec.Struct):
    version: int


def read_spec(path: Path) -> Spec | None:
    """None for a safetensors file that another program made."""
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(METADATA_KEY)
        if text is None:
            return None
        if msgspec.json.decode(text, type=_Versioned).version > FORMAT_VERSION:
            raise InputError(path, "this model was made by a later release of Label Studio Lite; please update")
        return msgspec.json.decode(text, type=Spec)
    except (SafetensorError, msgspec.DecodeError) as error:
        raise InputError(path, f"the model file is damaged ({error})") from error
