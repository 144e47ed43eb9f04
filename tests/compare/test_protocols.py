import dataclasses

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from labelstudio_lite.compare.comparison import Comparison, Counts
from labelstudio_lite.compare.matching import Links, assign
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Flag, Kind, Shapes
from labelstudio_lite.workflows.evaluate import compare, evaluate

A, B, FAR = [0, 0, 10, 10], [100, 100, 110, 110], [500, 500, 510, 510]


@given(st.integers(0, 10_000))
def test_the_matcher_equals_a_greedy_loop(seed):
    random = np.random.default_rng(seed)
    wishes = [random.permutation(8)[: random.integers(0, 6)] for _ in range(15)]
    shared, expected = random.random(8) < 0.15, {}
    for prediction, wished in enumerate(wishes):
        if free := [truth for truth in wished if shared[truth] or truth not in expected.values()]:
            expected[prediction] = free[0]
    truth = np.concatenate(wishes)
    taken = assign(Links(np.repeat(np.arange(15), [len(w) for w in wishes]), truth, np.ones(len(truth))), shared)
    assert list(zip(taken.prediction, taken.truth, strict=True)) == list(expected.items())


def test_nothing_is_capped_unless_asked(make):
    grid = make.boxes(*([x * 20, y * 20, x * 20 + 10, y * 20 + 10] for x in range(40) for y in range(25)))
    truth, predictions = make.dataset(grid), make.dataset(grid.replace(score=0.9))
    for protocol in ("coco", "dota", "voc", "visdrone"):
        assert evaluate(truth, predictions, protocol=protocol).ap == pytest.approx(1)
    assert "--max-dets 100" in " ".join(evaluate(truth, predictions).notes)
    assert evaluate(truth, predictions, max_dets=100).ap == pytest.approx(0.109, abs=5e-4)
    assert evaluate(truth, predictions, protocol="visdrone", max_dets=500).ap == pytest.approx(0.5)


def test_dota_needs_more_than_the_threshold(make):
    truth, half = make.dataset(make.rotated([5, 5, 10, 10, 0])), make.dataset(make.rotated([5, 2.5, 10, 5, 0], score=1))
    assert [evaluate(truth, half, protocol=name).ap50 for name in ("dota", "voc", "coco")] == [0, 1, 1]


def test_voc_adds_a_pixel_and_dota_truncates_the_truth(make):
    truth, predictions = make.dataset(make.boxes([0.9, 0, 9.9, 9])), make.dataset(make.boxes([0, 0, 9, 4], score=1))
    ious = [evaluate(truth, predictions, protocol=p, iou=0.1).outcome.matches.iou[0] for p in ("coco", "voc", "dota")]
    assert ious == pytest.approx([32.4 / (81 + 36 - 32.4), 45.5 / (150 - 45.5), 0.5])


def test_only_coco_and_visdrone_give_a_second_choice(make):
    truth = make.dataset(make.boxes([0, 0, 100, 100], [0, 10, 100, 110]))
    predictions = make.dataset(make.boxes([0, 0, 100, 100], [0, 1, 100, 101], score=[0.9, 0.8]))
    found = {
        p: evaluate(truth, predictions, protocol=p, min_score=0).counts.matches for p in ("coco", "visdrone", "voc")
    }
    assert found == {"coco": 2, "visdrone": 2, "voc": 1}


@pytest.mark.parametrize(
    ("protocol", "counts"), [("voc", (1, 1, 0)), ("dota", (1, 1, 0)), ("visdrone", (1, 0, 0)), ("coco", (2, 2, 0))]
)
def test_difficult_objects(make, protocol, counts):
    """Two predictions fit the difficult object, and a third is a small part of it."""
    truth = make.dataset(make.boxes(A, B, flags=[0, Flag.DIFFICULT]))
    predictions = make.dataset(make.boxes(A, B, B, [100, 100, 102, 102], score=0.5))
    assert evaluate(truth, predictions, protocol=protocol).counts == Counts(*counts)


def test_visdrone_removes_what_is_half_inside_the_union_of_ignored_regions(make):
    regions = make.boxes([200, 200, 230, 300], [230, 200, 260, 300], label="ignored-region", flags=Flag.IGNORE)
    others = make.boxes(FAR, label="others", flags=Flag.DIFFICULT)
    truth = make.dataset(Shapes.concat([regions, others, make.boxes(A, [210, 210, 220, 220])]))
    predictions = make.dataset(make.boxes(A, [200, 200, 300, 250], [240, 200, 340, 250], FAR, score=0.5))
    result = evaluate(truth, predictions)
    assert (result.protocol, result.counts, list(result.per_class)) == ("visdrone", Counts(1, 2, 0), ["car"])


def test_visdrone_weights_classes_by_their_images(make):
    truth = make.dataset(make.boxes(A, B, label=["car", "bus"]), make.boxes(A), make.boxes(A))
    predictions = make.dataset(*[make.boxes(A, score=1)] * 3)
    assert evaluate(truth, predictions, protocol="visdrone").ap == pytest.approx(3 / 4)
    assert evaluate(truth, predictions, protocol="coco").ap == pytest.approx(1 / 2)


def test_only_done_areas_are_scored(make):
    truth = make.dataset(make.boxes(A))
    truth = truth.replace(images=(dataclasses.replace(truth.images[0], done_areas=((0, 0, 200, 200),)),))
    assert evaluate(truth, make.dataset(make.boxes(A, B, FAR, score=1))).counts == Counts(1, 1, 0)


@pytest.mark.parametrize(
    ("true", "predicted", "formats", "shape"),
    [
        (Kind.ROTATED, Kind.BOX, ("dota", "yolo"), "box"),
        (Kind.ROTATED, Kind.POLYGON, ("yolo-obb", "coco"), "rotated"),
        (Kind.POLYGON, Kind.POLYGON, ("yolo-seg", "coco"), "polygon"),
        (Kind.POLYGON, Kind.POLYGON, ("coco", "coco-results"), "box"),
        (Kind.ROTATED, Kind.ROTATED, ("coco", "coco"), "rotated"),
    ],
)
def test_the_default_shape(make, true, predicted, formats, shape):
    box = make.rotated([50, 50, 40, 10, 30])
    sides = (
        make.dataset(box.as_kind(kind), format=name) for kind, name in zip((true, predicted), formats, strict=True)
    )
    result = evaluate(*sides)
    assert (result.comparison.protocol.shape, result.ap) == (shape, pytest.approx(1))
    assert ("Bounding boxes are compared" in " ".join(result.notes)) == (shape == "box")


def test_coco_rasterises_polygons_and_the_others_do_not(make):
    sides = [make.dataset(Shapes.polygons(shapely.box(0, 0, right, 10), "car")) for right in (10, 6.2)]
    assert evaluate(*sides, protocol="coco").outcome.matches.iou == pytest.approx(0.6)
    assert evaluate(*sides, protocol="voc").outcome.matches.iou == pytest.approx(0.62)


@pytest.mark.parametrize("options", [{"iou": 50}, {"iou": 0}, {"max_dets": 0}, {"protocol": "lvis"}, {"shape": "mask"}])
def test_impossible_options_are_refused(make, options):
    with pytest.raises(Error, match="must be"):
        evaluate(make.dataset(make.boxes(A)), make.dataset(make.boxes(A)), **options)


@pytest.mark.parametrize("protocol", ["coco", "dota"])
def test_a_comparison_updated_after_an_edit_equals_a_fresh_one(make, protocol):
    true, predicted = make.scene(300, side=400)
    before = compare(make.dataset(true), make.dataset(predicted), protocol=protocol, any_threshold=True).comparison
    sides = []
    for side in (before.truth, before.predictions):
        shapes = side.shapes
        edited = [shapes[5:20].transformed(offset=(6, 2)), shapes[20:30].replace(label="car"), shapes[30:]]
        table = Shapes.concat([*edited, shapes[:3].replace(id=[900, 901, 902])])
        sides.append(side.replace(shapes=table, image_index=np.zeros(len(table), dtype=int)))
    updated, fresh = Comparison(*sides, before.protocol, previous=before), Comparison(*sides, before.protocol)
    assert len(fresh.links.iou) > 200
    assert np.column_stack(updated.links) == pytest.approx(np.column_stack(fresh.links))


def test_masks_need_no_picture_size(make):
    ring = shapely.box(0, 0, 10, 10).difference(shapely.box(2, 2, 8, 8))
    sides = [make.dataset(Shapes.polygons(shape, "car"), size=None) for shape in (ring, shapely.box(0, 0, 10, 10))]
    assert evaluate(*sides).outcome.matches.iou == pytest.approx(0.64)


def test_input_past_the_limits_is_refused_quickly(make):
    heap = make.dataset(make.boxes(*[A] * 8000))
    with pytest.raises(Error, match="on top of each other"):
        evaluate(heap, heap)
    vast = make.dataset(Shapes.polygons(shapely.box(0, 0, 1e9, 10), "car"))
    with pytest.raises(Error, match="too large to compare as masks"):
        evaluate(vast, vast)
