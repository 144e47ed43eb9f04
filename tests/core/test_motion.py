import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

import labelstudio_lite as lsl
from labelstudio_lite import Flag, Kind, Shapes
from labelstudio_lite.cli import main
from labelstudio_lite.geometry import boxes, overlap
from labelstudio_lite.imagery import motion
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.workflows.carry import CARRIED, warped
from labelstudio_lite.workflows.project import plans, review
from labelstudio_lite.workflows.project.opening import open_project
from tests.footage import SIZE, shot


def saved(folder, *pictures):
    for index, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{index}.jpg", quality=92)
    return [folder / f"{index}.jpg" for index in range(len(pictures))]


def between(first, second):
    return motion.between(motion.View.of(first, SIZE), motion.View.of(second, SIZE))


def captioned(pixels):
    pixels = pixels.copy()
    pixels[:40] = pixels[-40:] = 0
    for y, text in ((28, "ISO 100  F2.8  1/500  GPS 47.3769 8.5417"), (348, "(c) Skyward Survey Ltd  H 87.4m  REC")):
        cv2.putText(pixels, text, (8, y), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2)
    return pixels


def car_park(seed):
    """The same bays and the same car, parked in other places."""
    rng = np.random.default_rng(seed)
    pixels = rng.normal(90, 4, (*SIZE[::-1], 3)).astype(np.uint8)
    pixels[:, ::20] = pixels[::60] = 220
    for row, column in np.argwhere(rng.random((6, 32)) < 0.5):
        car = pixels[row * 60 + 12 : row * 60 + 48, column * 20 + 3 : column * 20 + 18]
        car[:], car[8:14] = rng.integers(0, 255, 3), 20
    return pixels


def field(seed):
    furrows = 110 + 40 * np.sin(np.arange(SIZE[0]) / 2)[:, None]
    return (furrows + np.random.default_rng(seed).normal(0, 8, (*SIZE[::-1], 1))).repeat(3, 2).astype(np.uint8)


def blank(grey):
    return np.full((*SIZE[::-1], 3), grey, np.uint8)


def turning(degrees):
    matrix = np.eye(3)
    matrix[:2, :2] = boxes.rotation(degrees).T
    return matrix


@pytest.mark.parametrize(
    "camera", [{}, {"x": 900}, {"degrees": 37, "zoom": 1.4}, {"degrees": 180, "y": 450}, {"degrees": -90, "zoom": 0.6}]
)
def test_rotated_boxes_follow_the_camera_with_their_heading(tmp_path, camera):
    (first, vehicles), (second, truth) = shot(), shot(**camera)
    carried = lsl.carry_shapes(vehicles, *saved(tmp_path, first, second))
    assert set(carried.id) <= set(truth.id)
    assert len(carried) >= len(set(vehicles.id) & set(truth.id)) - 2 > 0
    truth = truth[truth.rows_of(carried.id)]
    assert np.median(overlap.iou(carried.corners, truth.corners)) > 0.95
    assert np.abs(carried.corners - truth.corners).max() < 1.5


UNRELATED = {
    "towns": lambda: (shot()[0], shot(seed=2)[0]),
    "ends of one town": lambda: (shot(330)[0], shot(1070)[0]),
    "car parks": lambda: (car_park(1), car_park(2)),
    "car parks out of step": lambda: (car_park(3), np.roll(car_park(4), 7, axis=1)),
    "fields": lambda: (field(1), field(2)),
    "blank": lambda: (blank(70), blank(70)),
    "one blank": lambda: (shot()[0], blank(0)),
    "caption": lambda: (captioned(shot()[0]), captioned(shot(seed=2)[0])),
    "caption alone": lambda: (captioned(blank(60)), captioned(blank(140))),
    "mirrored": lambda: (shot()[0], shot()[0][:, ::-1].copy()),
    "one pixel": lambda: (blank(9)[:1, :1], shot()[0]),
}


@pytest.mark.parametrize("case", UNRELATED)
def test_unrelated_pictures_do_not_overlap(case):
    assert between(*UNRELATED[case]()) is None


def test_a_caption_does_not_hide_the_motion_behind_it():
    matrix = between(captioned(shot()[0]), captioned(shot(900)[0]))
    assert motion.projected(np.array([400.0, 180]), matrix) == pytest.approx([200, 180], abs=0.5)


def test_a_car_park_is_followed_and_not_shifted_by_a_bay():
    matrix = between(car_park(1), np.hstack([car_park(1)[:, 130:], car_park(2)[:, :130]]))
    assert motion.projected(np.array([400.0, 180]), matrix) == pytest.approx([270, 180], abs=0.5)


def test_upright_boxes_stay_upright_and_do_not_swell():
    box = moved = Shapes.boxes([[100, 100, 140, 110]], "car")
    for degrees in [7, -7] * 10:
        moved = warped(moved, turning(degrees))
    assert moved.kind[0] == Kind.BOX
    assert moved.corners == pytest.approx(box.corners)
    assert warped(box, turning(90)).xywha[0, 2:] == pytest.approx([10, 40, 0])
    assert warped(box, turning(45)).area == pytest.approx(box.area)


def test_perspective_leaves_rectangles_and_drops_what_is_behind_the_camera():
    cars = Shapes.rotated(boxes.corners_from_xywha([[100, 100, 40, 10, 30], [100, 3000, 40, 10, 30]]), "car")
    [(a, b, c, d)] = warped(cars, np.array([[1, 0.2, 0], [0, 1, 0], [0, -0.001, 1]])).corners
    assert (b - a) @ (d - a) == pytest.approx(0, abs=1e-9)
    assert b - a == pytest.approx(c - d)


def test_holes_flags_and_attributes_come_along_and_the_edge_cuts(tmp_path):
    ring = shapely.box(300, 100, 400, 200).difference(shapely.box(330, 130, 370, 170))
    outlines = Shapes.polygons([ring, shapely.box(90, 0, 150, 50)], "roof", flags=Flag.OCCLUDED, attributes={"a": 1})
    upright = Shapes.boxes([[90, 90, 150, 110], [10, 10, 105, 50]], "car", id=[2, 3])
    carried = lsl.carry_shapes(Shapes.concat([outlines, upright]), *saved(tmp_path, shot()[0], shot(800)[0]))
    assert carried.id.tolist() == [0, 1, 2]
    assert carried.bounds == pytest.approx(np.array([[200, 100, 300, 200], [0, 0, 50, 50], [0, 90, 50, 110]]), abs=0.3)
    assert len(carried.outline[0].interiors) == 1
    assert (carried.flags[0], carried.attributes[0]) == (Flag.OCCLUDED, {"a": 1})


def test_carrying_in_a_project_only_suggests_and_only_what_is_new(tmp_path, capsys):
    files = saved(tmp_path, shot()[0], shot(720)[0], shot(seed=2)[0])
    corners = [[100 + 100 * index, 100, 140 + 100 * index, 120] for index in range(4)]
    labels = Shapes.boxes(corners, "car", flags=[Flag.IGNORE, 0, 0, 0])
    own = labels[:2].transformed(offset=(-20, 0))
    with open_project(tmp_path) as project:
        drawn = [ShapeChange(LABELS, "0.jpg", plans.NONE, labels), ShapeChange(LABELS, "1.jpg", plans.NONE, own)]
        project.apply(plans.change_shapes(project, "Draw", drawn))
    assert main(["carry", str(files[1])]) == 0
    assert capsys.readouterr().out == "Carried 2 shapes from 0.jpg; 2 already labelled or reviewed here\n"
    with open_project(tmp_path) as project:
        project.apply(review.reject(project, CARRIED, [("1.jpg", project.shapes("1.jpg", CARRIED)[0])]))
    assert lsl.carry(files[1]).shapes.bounds == pytest.approx(np.array([[380, 100, 420, 120]]), abs=0.3)
    with pytest.raises(lsl.NoOverlap):
        lsl.carry(files[2], files[0])
    with pytest.raises(lsl.Error, match="first image"):
        lsl.carry(files[0])
    with open_project(tmp_path) as project:
        assert project.shapes("1.jpg") == own
        assert project.counts(CARRIED) == {"1.jpg": 2}
        assert project.latest_run is None


def test_real_frames_of_one_flight_overlap_and_those_of_two_places_do_not(data):
    flight = {image.stem: (image, shapes) for image, shapes in lsl.load(data / "aerial_cars")}
    (first, cars), (second, truth) = flight["DJI-00760-00013"], flight["DJI-00760-00014"]
    assert review.already_labelled(lsl.carry_shapes(cars, first, second), truth).sum() >= 8  # the others drove on
    with pytest.raises(lsl.NoOverlap):
        lsl.carry_shapes(cars, first, data / "songdo/images/04433.jpg")
