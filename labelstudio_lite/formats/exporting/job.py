"""What a writer is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from labelstudio_lite.formats.exporting.options import Account, Options
from labelstudio_lite.formats.exporting.output import Output
from labelstudio_lite.formats.label_set import SPLITS
from labelstudio_lite.formats.registry import WRITERS
from labelstudio_lite.geometry.arrays import Bools, Floats
from labelstudio_lite.labels import Dataset, ImageRecord, Shapes
from labelstudio_lite.progress import Progress


@dataclass
class Writing:
    """The dataset is split, tiled and named, its shapes are of the format's kinds, and its pictures are in place."""

    dataset: Dataset
    format: str
    output: Output
    options: Options
    account: Account
    progress: Progress

    @property
    def splits(self) -> list[str]:
        """Those in use, or only the empty one."""
        used = {image.split for image in self.dataset.images}
        return [split for split in SPLITS if split in used] or [""]

    @property
    def scored(self) -> bool:
        return bool((~np.isnan(self.dataset.shapes.score)).any())

    def each_image(self) -> Iterator[tuple[ImageRecord, slice]]:
        """Each image with its rows of the table."""
        images, offsets = self.dataset.images, self.dataset.offsets.tolist()
        for index, image in enumerate(images):
            if not index % 20:
                self.progress(index, len(images), "Writing labels")
            yield image, slice(offsets[index], offsets[index + 1])

    def picture_folder(self, split: str) -> str:
        return joined((WRITERS[self.format].pictures or "").format(split=split))

    def skip(self, rows: Bools, reason: str) -> None:
        if rows.any():
            self.account.skipped[reason] += int(rows.sum())
            self.dataset = self.dataset.keep_shapes(~rows)

    def skip_images(self, images: Sequence[bool], reason: str) -> None:
        if any(images):
            before = len(self.dataset.shapes)
            self.dataset = self.dataset.keep_images(~np.array(images))
            self.account.skipped[reason] += before - len(self.dataset.shapes)
            self.account.notes.append(f"Images left out because {reason}: {sum(images):,}.")

    def count_bridged(self) -> None:
        self.account.converted["holes or parts joined into one outline"] += int(is_compound(self.dataset.shapes).sum())

    def write_class_list(self, names: Sequence[str]) -> None:
        """For formats that name classes in each row, so that their order and the unused ones survive."""
        self.output.write("classes.txt", "".join(f"{' '.join(name.splitlines())}\n" for name in names))


def joined(*parts: str) -> str:
    """A relative path from parts that may be empty, as the split often is."""
    return "/".join(filter(None, "/".join(parts).split("/")))


def is_compound(shapes: Shapes) -> Bools:
    return (shapely.get_num_geometries(shapes.outline) > 1) | has_holes(shapes)


def has_holes(shapes: Shapes) -> Bools:
    parts, owner = shapely.get_parts(shapes.outline.copy(), return_index=True)
    return np.bincount(owner, shapely.get_num_interior_rings(parts), len(shapes)) > 0


def rounded(values: Floats, decimals: int = 4) -> Floats:
    return values.round(decimals) + 0.0  # adding zero turns -0.0 into 0.0


def short(number: float) -> str:
    """`12` and `12.5`, since some readers take whole pixels with `int`."""
    return f"{round(number, 4) + 0.0:.4f}".rstrip("0").removesuffix(".")
