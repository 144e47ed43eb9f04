"""What training says as it goes."""

from dataclasses import dataclass

from labelstudio_lite.labels import Shapes
from labelstudio_lite.models.taught.spec import Spec, Weights


@dataclass(frozen=True)
class Step:
    """After each batch."""

    number: int
    seconds: float
    loss: float


@dataclass(frozen=True)
class Score:
    """After each checkpoint, if there are validation pictures."""

    seconds: float
    ap50: float
    kept: bool
    """Whether this checkpoint replaced the one before as the best so far."""


@dataclass(frozen=True)
class Snapshot:
    """The model so far, from the worker, with what it finds in each validation picture."""

    seconds: float
    spec: Spec
    weights: Weights
    found: tuple[Shapes, ...]
