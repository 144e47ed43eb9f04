from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from labelstudio_lite.scenes import generate_flight, generate_scene
from labelstudio_lite.scenes.camera import Camera, View, project
from labelstudio_lite.scenes.plan import Axes, Plan, footprints, outline
from labelstudio_lite.scenes.town import lay_town
from labelstudio_lite.scenes.vehicles import BODIES, make_vehicle


def test_the_seed_decides_the_scene():
    first, again, other = (generate_scene(seed, (320, 200)) for seed in (1, 1, 2))
    assert (first.pixels.shape, first.pixels.dtype) == ((200, 320, 3), np.uint8)
    assert np.array_equal(first.pixels, again.pixels)
    assert np.array_equal(first.corners, again.corners)
    assert not np.array_equal(first.pixels, other.pixels)


@pytest.mark.parametrize("car_length", [12, 45, 160])
def test_cars_have_the_length_asked_for_and_are_in_view(car_length):
    scenes = [generate_scene(seed, (400, 400), car_length) for seed in range(3)]
    corners = np.concatenate([scene.corners for scene in scenes])
    cars = corners[[label == "car" for scene in scenes for label in scene.labels]]
    assert np.median(np.linalg.norm(cars[:, 1] - cars[:, 0], axis=1)) == pytest.approx(car_length, rel=0.15)
    boxes = shapely.polygons(corners)
    assert (shapely.area(shapely.clip_by_rect(boxes, 0, 0, 400, 400)) / shapely.area(boxes)).min() > 0.399


@pytest.mark.parametrize("kind", BODIES)
def test_the_box_is_tight_around_the_drawn_vehicle(kind):
    rng = np.random.default_rng(0)
    plan = Plan(rng, sun=np.array([0.4, 0.3]))
    # No paint is this green, and a shadow leaves the hue alone.
    plan.fill(Axes(), outline((-20, -20, 20, 20)), (0, 255, 0, 0))
    plan.vehicles.append(make_vehicle(rng, Axes(1, -0.5, 70), kind))
    view = View(Axes(0, 0, 25), (320, 320), scale=20)
    red, green, blue = cv2.split(Camera(plan, rng, view.scale).photograph(view).astype(np.int16))
    drawn = green < 4 * np.maximum(red, blue) + 20
    y, x = np.indices(drawn.shape) + 0.5
    boxed = shapely.contains_xy(shapely.Polygon(project(footprints(plan.vehicles), view.matrix)[0]), x, y)
    assert (drawn & boxed).sum() / (drawn | boxed).sum() > 0.88


@pytest.mark.parametrize("seed", range(6))
def test_nothing_covers_a_vehicle(seed):
    plan = lay_town(np.random.default_rng(seed), (-120, -120, 120, 120), traffic=1)
    vehicles = shapely.STRtree(shapely.polygons(footprints(plan.vehicles)))
    crowns = [shapely.Point(tree[:2]).buffer(tree.length / 2) for tree in plan.trees]
    roofs = [shapely.Polygon(walls) for walls, _ in plan.buildings]
    containers = shapely.polygons(footprints([prop for prop in plan.clutter if prop.kind != "lamp"]))
    assert vehicles.query([*crowns, *roofs, *containers], "intersects").size == 0
    first, second = vehicles.query(vehicles.geometries, "intersects")
    assert np.array_equal(first, second)
    assert {BODIES[vehicle.kind].label for vehicle in plan.vehicles} == {"car", "bus", "truck"}


def test_a_view_without_vehicles_can_be_drawn():
    rng = np.random.default_rng(0)
    plan = replace(lay_town(rng, (-10, -10, 10, 10), traffic=0.5), vehicles=[], clutter=[], trees=[])
    assert Camera(plan, rng, 5).photograph(View(Axes(), (40, 30), 5)).shape == (30, 40, 3)


def test_frames_of_a_flight_show_the_same_ground_from_a_new_place():
    first, second = generate_flight(frames=2, size=(800, 500))
    orb = cv2.ORB_create()
    (points_a, features_a), (points_b, features_b) = (orb.detectAndCompute(s.pixels, None) for s in (first, second))
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(features_a, features_b)
    pairs = np.array([(points_a[match.queryIdx].pt, points_b[match.trainIdx].pt) for match in matches], np.float32)
    motion, _ = cv2.estimateAffinePartial2D(pairs[:, 0].copy(), pairs[:, 1].copy())
    assert np.hypot(*motion[:, 2]) > 100
    # The labels must move exactly as the pixels do.
    moved = project(first.corners.mean(axis=1), motion)
    moved = moved[((moved > 10) & (moved < (790, 490))).all(axis=1)]
    assert len(moved) >= 3
    assert np.linalg.norm(moved[:, None] - second.corners.mean(axis=1), axis=2).min(axis=1).max() < 3


@pytest.mark.parametrize("arguments", [{"size": (0, 100)}, {"car_length": 0}])
def test_impossible_settings_are_refused(arguments):
    with pytest.raises(ValueError, match="positive"):
        generate_scene(0, **arguments)
