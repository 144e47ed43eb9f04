"""What training works out from the data, before any network is involved."""

from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from labelstudio_lite.geometry import boxes, cutting
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, Shapes
from labelstudio_lite.models.taught import lighting
from labelstudio_lite.models.taught.crops import Crops
from labelstudio_lite.models.taught.designs import MASK_CONTEXT, MASK_SIDE
from labelstudio_lite.models.taught.lesson import anchors, plan
from labelstudio_lite.models.taught.pictures import GREY
from labelstudio_lite.workflows import validation


def oblongs(count, width, height, label="car", angle=0):
    described = [(50 + 5 * number, 50, width, height, angle) for number in range(count)]
    return Shapes.rotated(boxes.corners_from_xywha(described), label)


def pictures(*tables):
    return Dataset.from_images((ImageRecord(f"{n}.png", (900, 900), Path(f"{n}.png")), t) for n, t in enumerate(tables))


def test_each_class_is_learnt_as_the_shape_that_it_is_drawn_in():
    discs = Shapes.polygons(shapely.buffer(shapely.points([[99, 99]] * 3), 20), "tree")
    squares = Shapes.polygons(shapely.box([0, 5], 0, 30, 30), "stall")
    table = Shapes.concat([Shapes.boxes([[0, 0, 20, 30]], "sign"), oblongs(4, 40, 20, angle=30), discs])
    assert plan([pictures(table)]).spec.shapes == ("box", "rotated", "polygon")
    assert plan([pictures(Shapes.concat([oblongs(4, 40, 20), squares]))]).spec.shapes == ("box", "box")


def test_scale_brings_objects_of_any_size_to_the_same_length():
    near, far = (plan([pictures(oblongs(5, length, length / 2))]).spec for length in (300, 20))
    assert near.sizes == far.sizes and near.scales[1] * 300 == pytest.approx(far.scales[1] * 20, rel=0.01)


def test_anchors_are_the_clusters_of_the_boxes():
    noise = np.exp(np.random.default_rng(0).normal(0, 0.05, (300, 2)))
    assert np.allclose(anchors(np.tile([[20, 10], [90, 40]], (150, 1)) * noise), [(20, 10), (90, 40)], rtol=0.03)
    assert np.allclose(anchors([40, 18] * noise), [(40, 18)], rtol=0.03)


def test_only_views_from_above_are_turned():
    people, cars = oblongs(6, 10, 24, "person"), [oblongs(6, 40, 20, angle=35 * n) for n in range(6)]
    assert not plan([pictures(*[people] * 6)]).examples[0].turnable
    assert plan([pictures(*cars)]).examples[0].turnable
    assert plan([pictures(people)]).examples[0].turnable


def test_a_rare_class_is_drawn_more_often_than_its_share(tmp_path):
    Image.new("RGB", (4000, 200)).save(file := tmp_path / "a.png")
    table = Shapes.boxes([[x, 80, x + 34, 100] for x in [*range(0, 3000, 30), 3700]], ["car"] * 100 + ["bus"])
    crops = Crops(plan([Dataset.from_images([(ImageRecord("a.png", (4000, 200), file), table)])]), 0)
    weights = crops.lesson.class_weights
    assert weights[1] > 5 * weights[0]
    assert sum("bus" in crops.draw()[1].label for _ in range(300)) > 12


def test_crops_carry_their_boxes_and_masks_with_them(tmp_path):
    corner = [(100, 100), (170, 100), (170, 120), (120, 120), (120, 140), (100, 140)]
    pixels = np.zeros((260, 260, 3), np.uint8)
    pixels[100:120, 100:170] = pixels[100:140, 100:120] = 255
    Image.fromarray(pixels).save(file := tmp_path / "a.png")
    table = Shapes.polygons([shapely.Polygon(corner)], "roof")
    batch = Crops(plan([Dataset.from_images([(ImageRecord("a.png", (260, 260), file), table)])]), 1).batch()
    agreement = []
    for crop, box, mask in zip(batch.pixels, batch.mask_boxes[:, 0], batch.masks[:, 0], strict=True):
        if mask.any():
            steps = ((np.arange(MASK_SIDE) + 0.5) / MASK_SIDE - 0.5) * MASK_CONTEXT
            points = (np.dstack(np.meshgrid(steps, steps)) * box[2:4]) @ boxes.rotation(np.degrees(box[4])) + box[:2]
            seen = cv2.remap(crop[..., 1], (points - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)
            agreement.append(np.corrcoef(seen.ravel(), mask.ravel())[0, 1])
    assert len(agreement) >= 3 and np.median(agreement) > 0.95


def test_every_pasted_object_is_labelled_where_it_lands(tmp_path):
    pixels = np.full((900, 900, 3), 60, np.uint8)
    pixels[440:460, 430:464] = 230
    Image.fromarray(pixels).save(file := tmp_path / "a.png")
    table = Shapes.boxes([[428, 438, 466, 462]], "car")
    crops, most = Crops(plan([Dataset.from_images([(ImageRecord("a.png", (900, 900), file), table)])]), 0), 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lighting, "relit", lambda crop, _: crop)
        for crop, shapes in (crops.draw() for _ in range(60)):
            bright, most = (crop.min(axis=2) > 135), max(most, len(shapes))
            for left, top, right, bottom in (shapes.bounds + (-1, -1, 2, 2)).clip(0).astype(int):
                bright[top:bottom, left:right] = False
            assert not bright.any()
            x, y = shapes[shapes.centred_in([0, 0, 191, 191])].corners.mean(axis=1).astype(int).T
            assert (crop[y, x, 0] > 135).all()
    assert most >= 3


def test_boxes_are_cut_at_the_edge_only_if_the_labels_were():
    beyond = oblongs(4, 40, 20, angle=20).transformed(offset=(-50, 0))
    cut = beyond.replace(corners=cutting.trimmed(beyond.corners, (900, 900)))
    assert np.allclose(cut.xywha[:, 4], 20) and (cut.area < beyond.area).sum() >= 3
    assert not plan([pictures(beyond)]).spec.trims and plan([pictures(cut)]).spec.trims


def test_unfinished_and_ignored_ground_is_painted_out(scenes):
    labelled = scenes(34)
    first = labelled.keep_shapes(np.arange(len(labelled.shapes)) < 2)
    first = first.replace(
        images=(replace(first.images[0], done_areas=((0, 0, 100, 340),)),),
        shapes=first.shapes.replace(
            corners=[[(10, 10), (44, 10), (44, 24), (10, 24)], [(0, 200), (99, 200), (99, 300), (0, 300)]],
            flags=[0, Flag.IGNORE],
        ),
    )
    lesson = plan([first])
    painted = (Crops(lesson, 0).pictures.cut(0, np.eye(2), np.zeros(2), 340) == GREY).all(axis=2)
    assert (lesson.spec.shapes, len(lesson.examples[0].objects)) == (("box",), 1)
    assert painted[:, 102:].all() and painted[205:295, :95].all() and not painted[:190, :95].any()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3), st.integers(0, 1)), min_size=1, max_size=30))
def test_pictures_set_aside_are_unseen_and_leave_every_class_to_learn(described):
    dataset = pictures(*(Shapes.concat([oblongs(n, 40, 20), oblongs(m, 90, 30, "bus")]) for _, n, m in described))
    checksums = {image.file: str(content) for image, (content, *_) in zip(dataset.images, described, strict=True)}
    learnt = {str(content) for content in range(0, 40, 3)}
    whole = validation.Material([dataset], None, checksums)
    earlier = msgspec.structs.replace(plan([pictures(oblongs(1, 9, 9))]).spec, learnt=tuple(learnt))
    material = validation.set_aside(whole, earlier)
    again = validation.set_aside(whole, material.recorded_in(earlier, earlier))
    assert again.taught[0].images == material.taught[0].images
    [taught], held_out = material.taught, material.held_out or dataset.keep_images([False] * len(described))
    assert len(taught.images) + len(held_out.images) == len(described)
    assert not material.checksums_of(held_out) & (material.checksums_of(taught) | learnt)
    assert taught.per_class().keys() == dataset.per_class().keys()
