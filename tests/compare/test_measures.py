import numpy as np
import pytest
import shapely

from labelstudio_lite.compare.measures import MEASURES, overlap
from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.boxes import rotation
from labelstudio_lite.labels import Kind, Shapes


def test_known_values(make):
    square = make.boxes([0, 0, 10, 10])
    assert overlap(square, make.rotated([5, 5, 10, 10, 45])) == pytest.approx(2**-0.5, abs=1e-12)
    assert overlap(square, make.boxes([20, 0, 30, 10])) == 0
    assert overlap(square, make.boxes([20, 0, 30, 10]), "giou") == pytest.approx(-1 / 3)
    assert overlap(square, make.boxes([10, 10, 0, 0])) == 1


def test_giou_takes_the_rectangle_for_upright_boxes_and_else_the_hull(make):
    a, b = make.boxes([0, 0, 10, 10]), make.boxes([10, 10, 20, 20])
    assert overlap(a, b, "giou") == pytest.approx(-200 / 400)
    for kind in (Kind.ROTATED, Kind.POLYGON):
        assert overlap(a, b.as_kind(kind), "giou") == pytest.approx(-100 / 300)


def test_one_box_under_two_names_is_a_perfect_fit(make):
    a, b = make.rotated([50, 50, 40, 10, 100]), make.rotated([50, 50, 10, 40, 10])
    perfect = {"iou": 1, "giou": 1, "diou": 1, "ciou": 1, "gwd": 0, "kld": 0, "kfiou": 1 / 3, "angle": 0}
    assert {name: overlap(a, b, name)[0] for name in MEASURES} == pytest.approx(perfect, abs=1e-6)


def test_upright_boxes_agree_with_torchvision():
    import torch
    from torchvision import ops

    corner, sides = np.random.default_rng(0).uniform(1, 60, (2, 70, 2))
    xyxy = np.hstack([corner, corner + sides])
    a, b = xyxy[:30], xyxy[30:]
    oracles = ops.box_iou, ops.generalized_box_iou, ops.distance_box_iou, ops.complete_box_iou
    for name, oracle in zip(("iou", "giou", "diou", "ciou"), oracles, strict=True):
        ours = overlap(Shapes.boxes(a, ""), Shapes.boxes(b, ""), name, matrix=True)
        assert ours == pytest.approx(oracle(torch.tensor(a), torch.tensor(b)).numpy(), abs=1e-6)


@pytest.mark.parametrize("name", MEASURES)
def test_a_rotated_box_measures_the_same_as_its_polygon_and_alone(make, name):
    a, b = make.scene(40)
    together = overlap(a, b, name)
    assert overlap(a.as_kind(Kind.POLYGON), b, name) == pytest.approx(together, abs=1e-6)
    assert [overlap(a[row], b[row], name)[0] for row in range(40)] == pytest.approx(together, abs=1e-9)


def test_gaussian_measures_agree_with_their_matrix_definitions(make):
    def root(matrix):
        values, vectors = np.linalg.eigh(matrix)
        return vectors * np.sqrt(values) @ vectors.T

    a, b = make.scene(25)
    for row, (first, second) in enumerate(zip(a.xywha, b.xywha, strict=True)):
        p, q = (rotation(box[4]).T @ np.diag(box[2:4] ** 2 / 4) @ rotation(box[4]) for box in (first, second))
        apart, inverse = first[:2] - second[:2], np.linalg.inv(q)
        volumes = np.sqrt(np.linalg.det([p, q, p - p @ np.linalg.inv(p + q) @ p]))
        expected = {
            "gwd": np.sqrt(apart @ apart + np.trace(p + q - 2 * root(root(p) @ q @ root(p)))),
            "kld": (apart @ inverse @ apart + np.trace(inverse @ p) - 2) / 2 + np.log(volumes[1] / volumes[0]),
            "kfiou": volumes[2] / (volumes[0] + volumes[1] - volumes[2]),
        }
        assert {name: overlap(a[row], b[row], name)[0] for name in expected} == pytest.approx(expected)


def test_holes_and_bow_ties(make):
    ring = shapely.box(0, 0, 10, 10).difference(shapely.box(2, 2, 8, 8))
    bow_tie = shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)])
    assert overlap(Shapes.polygons([ring, bow_tie], ""), make.boxes([0, 0, 10, 10])) == pytest.approx([0.64, 0.5])


def test_the_angle_is_between_long_edges_except_for_squares(make):
    assert overlap(make.rotated([0, 0, 40, 10, 170]), make.rotated([0, 0, 40, 10, -70]), "angle") == pytest.approx(60)
    assert overlap(make.rotated([0, 0, 20, 19.5, 0]), make.rotated([0, 0, 19.5, 20, 3]), "angle") == pytest.approx(3)


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.filterwarnings("error")
def test_shapes_without_area_give_finite_values(make, name):
    flat = Shapes.concat([make.boxes([5, 5, 5, 5], [0, 5, 9, 5]), make.rotated([5, 5, 10, 0, 30], [5, 5, 4, 4, 0])])
    assert np.isfinite(overlap(flat, flat, name, matrix=True)).all()
    assert overlap(Shapes.empty(), flat, name, matrix=True).shape == (0, 4)


def test_misuse_is_named(make):
    two, three = make.scene(2)[0], make.scene(3)[0]
    with pytest.raises(Error, match="matrix=True"):
        overlap(two, three)
    with pytest.raises(Error, match="giou"):
        overlap(two, two, "dice")
