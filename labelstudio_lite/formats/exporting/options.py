"""The choices of an export, and its account."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.boxes import AngleConvention
from labelstudio_lite.wording import counted

Pictures = Literal["copy", "link", "none"]
SplitBy = Literal["auto", "image", "folder"]


@dataclass(frozen=True)
class Options:
    pictures: Pictures = "copy"
    split: tuple[float, ...] | None = None
    split_by: SplitBy = "auto"
    seed: int = 0
    resplit: bool = False
    tile: int | None = None
    overlap: int | None = None
    min_visible: float = 0.3
    angle: AngleConvention = "heading"
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.pictures not in ("copy", "link", "none"):
            raise Error(f"Pictures can be copy, link or none, not {self.pictures}.")
        if self.split_by not in ("auto", "image", "folder"):
            raise Error(f"A split can be by auto, image or folder, not {self.split_by}.")
        shares = self.split
        if shares is not None and not (len(shares) <= 3 and all(0 <= share < 1e9 for share in shares) and any(shares)):
            raise Error("A split is up to three shares, for train, val and test, such as 80/10/10.")
        if self.tile is not None and self.tile < 16:
            raise Error("A tile must be at least 16 pixels wide.")
        if self.tile and self.overlap is not None and not 0 <= self.overlap <= 0.9 * self.tile:
            raise Error(f"The overlap must be from 0 to {int(0.9 * self.tile)} pixels, for tiles of {self.tile}.")
        if not 0 <= self.min_visible <= 1:
            raise Error("The least visible share must be from 0 to 1.")


@dataclass
class Account:
    """What an export did. `converted`, `clipped` and `skipped` count objects by the reason."""

    dest: Path
    format: str
    images: int = 0
    written: int = 0
    converted: Counter[str] = field(default_factory=Counter)
    clipped: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    splits: dict[str, int] = field(default_factory=dict)
    """Images in each split."""
    notes: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        splits = f" ({', '.join(f'{name} {count:,}' for name, count in self.splits.items())})" if self.splits else ""
        return f"Written: {counted(self.written, 'object')} in {counted(self.images, 'image')}{splits}"

    @property
    def lines(self) -> list[str]:
        """Each reason, with its count."""
        kinds = {"Converted": self.converted, "Clipped": self.clipped, "Skipped": self.skipped}
        return [f"{title} {count:,}: {why}" for title, reasons in kinds.items() for why, count in reasons.items()]

    def __str__(self) -> str:
        totals = (
            f"{self.converted.total():,} converted, {self.clipped.total():,} clipped, {self.skipped.total():,} skipped"
        )
        return "\n  ".join([f"{self.headline}, as {self.format}, to {self.dest}; {totals}", *self.lines])
