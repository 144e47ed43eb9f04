import numpy as np
import pytest
import shapely

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry import boxes
from labelstudio_lite.labels import Dataset, ImageRecord, Kind, Shapes, pair_images, pair_names

MIXED = Shapes.concat(
    [
        Shapes.boxes([10, 20, 0, 0], "a", score=0.2),
        Shapes.rotated(boxes.corners_from_xywha([50, 50, 40, 10, 30]), "b", score=0.9),
        Shapes.polygons(shapely.box(0, 0, 10, 10).difference(shapely.box(2, 2, 4, 4)), "a"),
    ]
)


def test_slices_like_an_array():
    assert MIXED[MIXED.score > 0.5] == MIXED[1] == MIXED[[1]] == MIXED[1:2]
    assert len(MIXED[[]]) == 0
    assert np.allclose(MIXED.area, [200, 400, 96])
    assert MIXED.bounds[0].tolist() == [0, 0, 10, 20]


def test_conversion_encloses():
    for kind in Kind:
        converted = MIXED.as_kind(kind)
        assert (converted.kind == kind).all()
        assert shapely.covers(shapely.buffer(converted.geometry, 1e-9), MIXED.geometry).all()
    assert np.allclose(MIXED[1].as_kind(Kind.POLYGON).xywha, [50, 50, 40, 10, 30])


def test_turning_a_box_makes_it_rotated_unless_it_stays_upright():
    assert MIXED.transformed(boxes.rotation(10)).kind.tolist() == [1, 1, 2]
    quarter = MIXED.transformed(boxes.rotation(90), (20, 0))
    assert quarter.kind.tolist() == [0, 1, 2]
    assert np.allclose(quarter.corners[0], [[0, 0], [20, 0], [20, 10], [0, 10]])


def test_names_pair_exactly_then_loosely_and_never_merge():
    assert pair_names(["car", "Storage Tank", "x"], ["Car", "storage-tank"]) == {
        "car": "Car",
        "Storage Tank": "storage-tank",
    }
    assert pair_names(["car", "Car"], ["Car"]) == {"Car": "Car"}


def test_images_pair_by_path_then_stem():
    targets = ["a/1.jpg", "b/1.jpg", "a/1.png", "c/x_jpg.rf.9.jpg"]
    assert pair_images(["a/1.png", "root/b/1.jpg", "x_jpg.rf.9", "other"], targets) == [2, 1, 3, None]
    assert pair_images(["a/1.jpg", "b/1.jpg"], ["a/1.jpg"]) == [0, None]
    with pytest.raises(Error, match="ambiguous"):
        pair_images(["1"], targets)
    with pytest.raises(Error, match="ambiguous"):
        pair_images(["a/1.jpg", "b/1.jpg"], ["1"])


def test_dataset_keeps_shapes_with_their_images():
    dataset = Dataset.from_table([ImageRecord(n) for n in "xyz"], [], MIXED, [2, 0, 2])
    assert [len(shapes) for _, shapes in dataset] == [1, 0, 2]
    assert [(image.name, len(shapes)) for image, shapes in dataset.keep_images([False, True, True])] == [
        ("y", 0),
        ("z", 2),
    ]


def test_fractions_become_pixels_once_the_size_is_known():
    dataset = Dataset.from_images([(ImageRecord("x"), Shapes.boxes([0, 0, 0.5, 0.5], "a"))], normalised=True)
    sized = dataset.sized([(200, 100)])
    assert sized.shapes.bounds.tolist() == [[0, 0, 100, 50]]
    assert not sized.normalised
