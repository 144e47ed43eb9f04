import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.boxes import corners_from_xywha

seeds = st.integers(0, 10_000)


@given(seeds, st.booleans())
def test_any_quadrilaterals_agree_with_shapely(seed, on_grid):
    """On a small grid they share edges and corners. Many are concave, or bow-ties."""
    a, b = np.random.default_rng(seed).uniform(0, 5, (2, 60, 4, 2)).round(0 if on_grid else 12)
    assert overlap.iou(a, b) == pytest.approx(overlap.iou(shapely.polygons(a), shapely.polygons(b)), abs=1e-12)


@given(st.floats(-1e6, 1e6), st.floats(1e-2, 1e4), st.floats(1, 1000), st.floats(-360, 360))
def test_identical_and_nearly_identical_boxes(position, length, aspect, angle):
    box = np.array([position, -position, length, length / aspect, angle])
    corners = corners_from_xywha(box)
    assert overlap.iou(corners, corners) == pytest.approx(1, abs=1e-9)
    assert overlap.iou(corners, corners[:, ::-1]) == pytest.approx(1, abs=1e-9)
    assert overlap.iou(corners, corners_from_xywha(box + np.array([0, 0, 0, 0, 1e-9]))) == pytest.approx(1, abs=1e-3)


def test_thin_and_empty_boxes_stay_in_range():
    boxes = corners_from_xywha([[5, 5, 100, 1e-13, 33], [5, 5, 0, 0, 0], [5, 5, 100, 0, 33], [5, 5, 10, 10, 0]])
    values = overlap.iou(boxes.repeat(4, axis=0), np.tile(boxes, (4, 1, 1)))
    assert ((values >= 0) & (values <= 1)).all()
    assert values[5] == 0


def test_parallel_neighbours_do_not_overlap():
    step = 12 / np.sqrt(2)
    assert overlap.iou(*corners_from_xywha([[0, 0, 100, 10, 45], [step, -step, 100, 10, 45]])[:, None]) == 0


@given(seeds, st.integers(0, 60), st.integers(0, 60), st.booleans())
def test_the_join_gives_each_touching_pair_once(seed, count_a, count_b, grouped):
    random = np.random.default_rng(seed)
    corner = random.integers(-30, 30, (count_a + count_b, 2))
    bounds = np.hstack([corner, corner + random.choice([0, 1, 3, 8, 90], corner.shape)]) / 10
    bounds[random.random(len(bounds)) < 0.05] = np.nan
    group = random.integers(0, 3 if grouped else 1, len(bounds))
    a, b = bounds[:count_a], bounds[count_a:]
    touch = ((a[:, None, :2] <= b[:, 2:]) & (a[:, None, 2:] >= b[:, :2])).all(axis=2)
    touch &= group[:count_a, None] == group[count_a:]
    found = overlap.candidate_pairs(a, b, *(np.split(group, [count_a]) if grouped else ()))
    assert sorted(np.column_stack(found).tolist()) == np.argwhere(touch).tolist()
