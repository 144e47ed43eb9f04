"""An endless supply of small, varied training crops."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.labels import Kind, Shapes
from labelstudio_lite.models.taught import lighting
from labelstudio_lite.models.taught.batches import Batch, stacked
from labelstudio_lite.models.taught.designs import DESIGNS
from labelstudio_lite.models.taught.lesson import Example, Lesson
from labelstudio_lite.models.taught.pictures import Pictures

AROUND_OBJECTS = 0.62
"""The share of crops that are centred near an object. The rest fall anywhere, and teach the background."""
PASTED, DECOYS = 2, 0.35
"""How many pastings a crop tries, on average, and the share of them that bring only ground."""


class Crops:
    def __init__(self, lesson: Lesson, seed: int) -> None:
        self.lesson, self.random, spec = lesson, np.random.default_rng(seed), lesson.spec
        self.pictures, design = Pictures(lesson, self.random), DESIGNS[spec.architecture]
        self.side = int(np.clip(32 * np.ceil(1.5 * max(spec.sizes) / 32), design.crop, 320))
        self.count = max(4, round(design.batch * (design.crop / self.side) ** 2))
        self._chances = [lesson.class_weights[each.objects.label_index(spec.classes)] for each in lesson.examples]
        self._boxed = np.equal(spec.shapes, "box")

    def batch(self) -> Batch[NDArray[Any]]:
        return stacked([self.draw() for _ in range(self.count)], self.lesson, self.random)

    def draw(self) -> tuple[Pixels, Shapes]:
        """A crop, and the objects that reach into it."""
        random, example = self.random, self.lesson.examples[index := self.pictures.choose()]
        aimed = len(example.objects) and random.random() < AROUND_OBJECTS
        # The search for a picture's scale also looks at wrong ones, where a roof must not pass for a car.
        far = not aimed and random.random() < 0.3
        zoom = np.exp(self.lesson.jitter * (random.uniform(-1.8, 1.3) if far else random.triangular(-1.1, 0, 1.1)))
        reach = self.side / (example.scale * zoom)
        if aimed:
            centre = example.objects.corners[self._row(index)].mean(axis=0) + random.uniform(-0.4, 0.4, 2) * reach
        else:
            centre = self._anywhere(example, 0.3 * reach)
        shapes = example.objects[example.objects.within(np.r_[centre - 0.8 * reach, centre + 0.8 * reach])]
        matrix = zoom * self._pose(example, shapes)
        offset = self.side / 2 - centre @ matrix
        crop, shapes = self.pictures.cut(index, matrix, offset, self.side), shapes.transformed(matrix, offset)
        shapes = shapes[shapes.within((0, 0, self.side, self.side))]
        for _ in range(0 if far else random.poisson(PASTED)):
            shapes = Shapes.concat([shapes, self._paste(crop, shapes, zoom)])
        return lighting.relit(crop, random), shapes

    def _paste(self, crop: Pixels, present: Shapes, zoom: float) -> Shapes:
        """Move an object from any picture to a free place, so that it is learnt apart from where it stood.

        Or move a scrap of ground, so that the seam tells nothing. Gives the object, if one was pasted.
        """
        random, example = self.random, self.lesson.examples[index := self.pictures.choose(decoded=True)]
        if not len(example.objects):
            return Shapes.empty()
        taken, decoy = example.objects[self._row(index)], random.random() < DECOYS
        if decoy:
            taken = taken.transformed(offset=self._anywhere(example, 0) - taken.corners[0].mean(axis=0))
        near = shapely.convex_hull(example.objects.geometry[example.objects.within(taken.bounds[0])])
        brought = shapely.area(shapely.intersection(near, hull := taken.geometry[0].convex_hull)) > 0.1 * hull.area
        matrix = zoom * self._pose(example, taken)
        low, high = taken.transformed(matrix).bounds.reshape(2, 2)
        side = int((high - low).max() + 5 * lighting.FEATHER)
        whole = (taken.bounds[0, :2] > 2).all() and (taken.bounds[0, 2:] + 2 < example.size).all()
        if brought.sum() != (not decoy) or side >= self.side or not whole:
            return Shapes.empty()
        corner, offset = random.integers(self.side - side, size=2), (side - low - high) / 2
        placed = taken.transformed(matrix, offset + corner)
        if present.within(placed.bounds[0]).any():
            return Shapes.empty()
        under = crop[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
        outline = shapely.get_coordinates(placed.geometry[0].convex_hull) - corner
        under[:] = lighting.blended(self.pictures.cut(index, matrix, offset, side), under, outline, random)
        return Shapes.empty() if decoy else placed

    def _row(self, index: int) -> int:
        return int(self.random.choice(len(chances := self._chances[index]), p=chances / chances.sum()))

    def _anywhere(self, example: Example, margin: float) -> Floats:
        areas = example.image.done_areas or ((0, 0, *example.size),)
        low, high = np.reshape(areas[self.random.integers(len(areas))], (2, 2))
        inset = np.minimum(margin, (high - low) / 2)
        return low + inset + self.random.random(2) * (high - low - 2 * inset)

    def _pose(self, example: Example, shapes: Shapes) -> Floats:
        """From the picture to its working scale, mirrored, stretched a little, and turned as far as `shapes` allow."""
        # An upright box has no upright counterpart at other angles.
        boxed = self._boxed[shapes.label_index(self.lesson.spec.classes)] & (shapes.kind != Kind.POLYGON)
        random, free = self.random, self.lesson.spec.turns and not boxed.any()
        if free and random.random() < (0.75 if example.turnable else 0.25):
            angle = random.uniform(0, 360)
        elif example.turnable:
            angle = 90 * int(random.integers(4))
        else:
            angle = random.normal(0, 8) * free * (random.random() < 0.5)
        stretch = np.exp(random.uniform(-0.1, 0.1))
        return example.scale * np.diag([stretch * random.choice([-1, 1]), 1 / stretch]) @ boxes.rotation(angle)
