"""The two sizes of the network, and how each is trained."""

from dataclasses import dataclass

from labelstudio_lite.models.taught.spec import COMPACT, FULL, Architecture

STRIDE = 8
"""Pixels between proposals."""
MASK_SIDE, MASK_CONTEXT = 32, 1.3
"""A mask is this many points across, and covers this much more than its box."""


@dataclass(frozen=True)
class Design:
    title: str
    backbone: str
    stages: tuple[int, ...]
    """The channels of the ResNet stages that are used."""
    pyramid: int
    fine: int
    hidden: int
    batch: int
    crop: int
    """The least side of a training crop."""
    rates: tuple[float, float]
    """The peak learning rates of the backbone and of the rest."""

    @property
    def coarsest(self) -> int:
        """The stride of the last stage, which must divide a picture's sides."""
        return 2 << len(self.stages)

    @property
    def imagenet(self) -> str:
        return f"timm/{self.backbone}.a1_in1k"


DESIGNS: dict[Architecture, Design] = {
    COMPACT: Design("compact {} R-CNN", "resnet18", (64, 128, 256), 96, 64, 256, 8, 192, (1.5e-3, 3e-3)),
    FULL: Design("{} R-CNN ResNet-50-FPN", "resnet50", (256, 512, 1024, 2048), 256, 128, 1024, 16, 256, (6e-4, 1.5e-3)),
}
