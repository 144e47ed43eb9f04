import numpy as np
import pytest
import shapely
from pycocotools import mask as coco_mask

from labelstudio_lite.geometry import boxes, masks, polygons


def random_boxes(count=200):
    xywha = np.random.default_rng(0).uniform([0, 0, 1, 1, -179], [4000, 3000, 200, 200, 179], (count, 5))
    xywha[:5, 4] = [0, 90, -90, 180, 45]
    return xywha


def test_xywha_round_trip():
    xywha = random_boxes()[5:]
    assert np.allclose(boxes.xywha_from_corners(boxes.corners_from_xywha(xywha)), xywha)


def test_angles_are_clockwise_on_screen():
    corners = boxes.corners_from_xywha([0, 0, 4, 2, 90])[0]
    assert np.allclose(corners[1] - corners[0], (0, 4))
    assert boxes.signed_area(corners[None]) == pytest.approx(8)


@pytest.mark.parametrize(
    ("convention", "in_range"),
    [
        ("long-edge", lambda w, h, a: (a >= -90) & (a < 90) & (w >= h)),
        ("opencv", lambda w, h, a: (a >= -90) & (a < 0)),
        ("opencv-4.5", lambda w, h, a: (a > 0) & (a <= 90)),
    ],
)
def test_conventions_describe_the_same_rectangle(convention, in_range):
    xywha = random_boxes()
    other = boxes.in_convention(xywha, convention)
    assert in_range(*other[:, 2:].T).all()
    first, second = (shapely.polygons(boxes.corners_from_xywha(b)) for b in (xywha, other))
    assert shapely.hausdorff_distance(first, second).max() < 1e-6


@pytest.mark.parametrize("seed", range(20))
def test_traced_mask_rasterises_to_the_same_pixels(seed):
    mask = np.random.default_rng(seed).random((17, 23)) < 0.1 + seed / 25
    outline = masks.trace(mask)
    assert outline.is_valid
    assert outline.area == mask.sum()
    assert np.array_equal(coco_mask.decode(masks.rasterise(outline, 23, 17)), mask)


def test_empty_mask():
    outline = masks.trace(np.zeros((4, 4)))
    assert outline.is_empty
    assert coco_mask.area(masks.rasterise(outline, 4, 4)) == 0


def test_bow_tie_is_measured_as_two_triangles():
    bow_tie = polygons.as_array(shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)]))
    assert polygons.repaired(bow_tie)[0].area == 50
