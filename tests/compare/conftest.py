import contextlib
import copy
import io

import numpy as np
import pytest

from labelstudio_lite.geometry.boxes import corners_from_xywha
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, Shapes


class Make:
    """Short ways to write the inputs of a test."""

    @staticmethod
    def boxes(*xyxy, label="car", **columns):
        return Shapes.boxes(xyxy, label, **columns)

    @staticmethod
    def rotated(*xywha, label="car", **columns):
        return Shapes.rotated(corners_from_xywha(xywha), label, **columns)

    @staticmethod
    def dataset(*tables, classes=(), size=(1000, 1000), **details):
        """One image for each table."""
        images = [(ImageRecord(f"{index}.jpg", size), table) for index, table in enumerate(tables)]
        return Dataset.from_images(images, map(LabelClass, classes), **details)

    @staticmethod
    def scene(count, seed=0, side=1000):
        """Rotated truth of two classes, and noisy predictions of it."""
        random = np.random.default_rng(seed)
        xywha = np.c_[
            random.uniform(0, side, (count, 2)), random.uniform(8, 50, (count, 2)), random.random(count) * 180
        ]
        labels = random.choice(["car", "van"], count).tolist()
        guessed = [name if random.random() < 0.9 else "van" for name in labels]
        noisy = corners_from_xywha(xywha + random.normal(0, [3, 3, 2, 2, 15], (count, 5)))
        truth = Shapes.rotated(corners_from_xywha(xywha), labels)
        return truth, Shapes.rotated(noisy, guessed, score=random.random(count).round(2))


@pytest.fixture(scope="session")
def make():
    return Make


@pytest.fixture(scope="session")
def pycocotools_figures():
    """COCO's twelve figures for a truth file's content and a results list, with None where it gives -1."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def figures(truth, results, kind="bbox"):
        with contextlib.redirect_stdout(io.StringIO()):
            coco = COCO()
            coco.dataset = copy.deepcopy(truth)
            coco.createIndex()
            run = COCOeval(coco, coco.loadRes(copy.deepcopy(results)), kind)
            run.evaluate()
            run.accumulate()
            run.summarize()
        return [None if value == -1 else pytest.approx(value, abs=1e-9) for value in run.stats]

    return figures


@pytest.fixture(scope="session")
def twelve():
    def figures(result):
        overall, sizes = result.overall, result.per_size.values()
        recalls = [overall[key] for key in ("AR1", "AR10", "AR100")]
        return [result.ap, result.ap50, result.ap75, *(s["AP"] for s in sizes), *recalls, *(s["AR"] for s in sizes)]

    return figures
