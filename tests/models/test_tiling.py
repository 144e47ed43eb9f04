import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry import boxes, masks, overlap
from labelstudio_lite.labels import Kind, LabelClass, Shapes
from labelstudio_lite.models import merging, outlines, tiling
from labelstudio_lite.models.detector import ModelInfo, Settings
from labelstudio_lite.models.errors import OutOfMemory


class Blobs:
    """Finds each patch of pure red, green or blue, as far as the tile shows it. They are all one class."""

    def __init__(self, shape="box", fits=99, device="CPU"):
        self.info = ModelInfo(architecture="", classes=(LabelClass("thing"),), shape=shape, device=device, tile=512)
        self.batch, self.fits = 8, fits

    def detect(self, tiles, request):
        if len(tiles) > self.fits:
            raise MemoryError
        return [self.find(tile) for tile in tiles]

    def find(self, tile):
        found = []
        for channel in cv2.split(tile):
            _, numbers, stats, _ = cv2.connectedComponentsWithStats((channel > 127).astype(np.uint8))
            for number, (x, y, w, h, _) in enumerate(stats[1:], 1):
                found.append(masks.trace(numbers[y : y + h, x : x + w] == number, (x, y)))
        return Shapes.polygons(found, "thing", score=0.9).as_kind(Kind.named(self.info.shape))


def picture(size, *rectangles):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    for number, (left, top, right, bottom) in enumerate(rectangles):
        pixels[top:bottom, left:right, number % 3] = 255
    return pixels


def rows(shapes):
    return sorted(shapes.bounds.round(3).tolist())


@pytest.mark.parametrize("shape", ["box", "rotated", "polygon"])
@pytest.mark.parametrize("share", [0, 0.02, 0.2])
def test_an_object_across_a_seam_is_one_whole_shape(shape, share):
    pixels = picture((1024 - int(512 * share), 512), (490, 100, 560, 130))
    found = tiling.detect(Blobs(shape), pixels, Settings(tile=512, overlap=share))
    assert rows(found) == [[490, 100, 560, 130]]
    assert found.area[0] == pytest.approx(70 * 30)


@pytest.mark.parametrize("left", [100, 440])
def test_a_small_object_inside_a_large_one_of_its_class_is_kept(left):
    large, small = [left, 100, left + 100, 200], [left + 40, 140, left + 50, 150]
    assert rows(tiling.detect(Blobs(), picture((922, 600), large, small), Settings(tile=512))) == [large, small]


@pytest.mark.parametrize("x", [200, 460, 512])
def test_diagonal_neighbours_stay_apart(x):
    truth = boxes.corners_from_xywha([(x, 200, 100, 10, 45), (x + 12 / 2**0.5, 200 - 12 / 2**0.5, 100, 10, 45)])
    pixels = picture((922, 512))
    for corners, colour in zip(truth, ((255, 0, 0), (0, 255, 0)), strict=True):
        cv2.fillConvexPoly(pixels, (corners - 0.5).round().astype(np.int32), colour)
    found = tiling.detect(Blobs("rotated"), pixels, Settings(tile=512))
    assert len(found) == 2
    assert overlap.iou(found.corners[np.argsort(found.xywha[:, 0])], truth).min() > 0.8
    assert len(merging.suppress(found, 0.3)) == 2


def test_five_hundred_objects_are_all_found():
    truth = [[x, y, x + 30, y + 14] for x in range(5, 1500, 60) for y in range(5, 1000, 50)]
    assert len(truth) == 500
    assert rows(tiling.detect(Blobs(), picture((1500, 1000), *truth))) == truth


@pytest.mark.parametrize("shape", ["box", "polygon"])
def test_an_object_larger_than_a_tile_is_found_once(shape):
    found = tiling.detect(Blobs(shape), picture((1500, 1100), (100, 150, 1300, 900)))
    assert found.bounds.tolist() == [pytest.approx([100, 150, 1300, 900], abs=3)]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(0, 500), st.integers(0, 300), st.integers(8, 200), st.integers(8, 200)),
        min_size=1,
        max_size=1,
    ),
    st.integers(128, 400),
    st.floats(0.1, 0.5),
)
def test_wherever_an_object_lies_it_comes_out_once(rectangles, tile, share):
    truth = [[x, y, x + w, y + h] for x, y, w, h in rectangles]
    found = tiling.detect(Blobs(), picture((700, 500), *truth), Settings(tile=tile, overlap=share))
    assert found.bounds.tolist() == [pytest.approx(truth[0], abs=700 / tile + 1)]


@given(st.integers(1, 5000), st.integers(64, 1500), st.floats(0, 0.75), st.booleans())
def test_tiles_cover_the_picture_with_at_least_the_overlap(width, tile, share, fitted):
    places = tiling.windows((width, 1), tile, share, fitted)
    assert (places[0, 0], places[-1, 2]) == (0, width)
    assert len(set(places[:, 2] - places[:, 0])) == 1
    assert places[0, 2] <= tile
    assert (places[:-1, 2] - places[1:, 0] >= int(tile * share)).all()


@pytest.mark.parametrize("scale", [0.5, 1, 2, 3])
def test_shapes_come_back_in_the_pictures_own_pixels(scale):
    truth = [[100, 60, 140, 90], [250, 170, 290, 200]]
    assert rows(tiling.detect(Blobs(), picture((600, 400), *truth), Settings(scale=scale))) == truth


def test_a_region_gives_the_whole_of_each_object_centred_in_it():
    pixels = picture((900, 900), (380, 400, 440, 430), (700, 700, 720, 720), (370, 500, 390, 520))
    assert rows(tiling.detect(Blobs(), pixels, region=(400, 300, 600, 600))) == [[380, 400, 440, 430]]


def test_out_of_memory_halves_the_batch_and_then_offers_the_cpu():
    pixels, detector = picture((1500, 1000), (10, 10, 30, 30), (1400, 900, 1420, 920)), Blobs(fits=2)
    assert len(tiling.detect(detector, pixels)) == 2
    assert detector.batch == 2
    with pytest.raises(OutOfMemory, match="on the CPU"):
        tiling.detect(Blobs(fits=0, device="CUDA (small)"), pixels)


def test_a_mask_with_thousands_of_vertices_is_simplified_within_the_tolerance():
    mask = cv2.circle(np.zeros((2700, 2700), np.uint8), (1350, 1350), 1300, 1, -1)
    exact, simple = masks.trace(mask), outlines.outline(mask)
    assert shapely.get_num_coordinates(exact) > 6000 > 8 * shapely.get_num_coordinates(simple)
    assert shapely.hausdorff_distance(exact, simple) <= outlines.TOLERANCE + 1e-9


@pytest.mark.parametrize("values", [{"min_score": 50}, {"scale": 0}, {"tile": 3}, {"overlap": 20}, {"scale": np.nan}])
def test_settings_that_make_no_sense_are_refused(values):
    with pytest.raises(Error):
        Settings(**values)
