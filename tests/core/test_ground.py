import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import shapely
from PIL import Image
from rasterio import CRS, Affine

from labelstudio_lite.imagery.camera import read_camera
from labelstudio_lite.imagery.ground import ground_of, resolution
from labelstudio_lite.labels import ImageRecord, Shapes
from tests.programs import output_of
from tests.rasters import PLACES, drone_photo, geotiff

NADIR = 100 * 34.6 / 24 / 400


def record(file, **details):
    return ImageRecord(file.name, file=file, **details)


def run(*command, given):
    text = "".join(" ".join(map(str, row)) + "\n" for row in given)
    return np.array([line.split() for line in output_of(*command, given=text).splitlines()], float)


@pytest.mark.parametrize("name", PLACES)
def test_places_and_metres_agree_with_gdal_and_geodesics(name, tmp_path):
    file = geotiff(tmp_path / "a.tif", *PLACES[name])
    ground, box = ground_of(record(file)), Shapes.boxes([20, 30, 390, 130], "a")
    true = run("gdaltransform", "-t_srs", "EPSG:4326", "-output_xy", file, given=box.corners[0])
    found = np.array([ground.surface.lonlat(*corner) for corner in box.corners[0]])
    assert np.abs((found - true + 180) % 360 - 180).max() < (1e-9 if name != "another datum" else 5e-5)
    pairs = [(*true[a, ::-1], *true[b, ::-1]) for a, b in ((0, 1), (1, 2), (0, 2))]
    a, b, c = run("geod", "+ellps=WGS84", "-I", "-f", "%.9f", "-F", "%.9f", given=pairs)[:, 2]
    half = (a + b + c) / 2
    area = 2 * np.sqrt(half * (half - a) * (half - b) * (half - c))
    assert np.ravel(ground.surface.measure(box)) == pytest.approx([a, b, area], rel=2e-4)
    assert np.abs(ground.place.to_pixels(found) - box.corners[0]).max() < 1e-3


def test_metres_are_those_on_the_ground(tmp_path):
    # At 60° a degree of longitude is 55,800 m and one of latitude 111,412 m, and Mercator doubles all lengths.
    degrees = ground_of(record(geotiff(tmp_path / "a.tif", "EPSG:4326", Affine(1e-6, 0, 10, 0, -1e-6, 60))))
    assert degrees.steps == pytest.approx((0.055800, 0.111412), rel=1e-4)
    ring = Shapes.polygons(shapely.box(0, 0, 100, 100).difference(shapely.box(10, 10, 60, 30)), "a")
    assert degrees.surface.areas(ring) == pytest.approx([9000 * 0.0558 * 0.111412], rel=1e-4)
    mercator = geotiff(tmp_path / "b.tif", "EPSG:3857", Affine(1, 0, 0, 0, -1, 8399738))
    assert resolution(record(mercator, gsd=7)) == pytest.approx(0.5, rel=3e-3)
    assert resolution(record(geotiff(tmp_path / "c.tif", *PLACES["feet"]))) == pytest.approx(0.1524, rel=1e-4)


def test_pixel_is_point_is_the_same_place(tmp_path):
    files = geotiff(tmp_path / "a.tif"), geotiff(tmp_path / "b.tif", AREA_OR_POINT="Point")
    first, second = (ground_of(record(file)).surface.lonlat(0, 0) for file in files)
    assert first == pytest.approx(second, abs=1e-10)


@pytest.mark.parametrize(
    ("crs", "lack", "metres"),
    [
        (None, "names no coordinate system", None),
        (CRS.from_wkt('LOCAL_CS["Site",UNIT["foot",0.3048]]'), "local", pytest.approx(0.03048)),
        ("EPSG:4326", "do not fit", None),
    ],
)
def test_what_a_georeference_lacks_is_said(crs, lack, metres, tmp_path):
    image = record(geotiff(tmp_path / "a.tif", crs))
    assert lack in ground_of(image).unplaced
    assert resolution(image) == metres


@pytest.mark.parametrize(("name", "world"), [("a.png", "a.pgw"), ("a.JPG", "a.jgw"), ("a.tif", "a.tfw")])
def test_a_world_file_with_its_prj(name, world, tmp_path):
    Image.new("RGB", (400, 300)).save(tmp_path / name)
    (tmp_path / world).write_text("0.1\r\n0\r\n0\r\n-0.1\r\n404200.05\r\n3285099.95\r\n")
    assert "names no coordinate system" in ground_of(record(tmp_path / name)).unplaced
    (tmp_path / "a.prj").write_text(CRS.from_epsg(32617).to_wkt(version="WKT1_ESRI"), "utf-8-sig")
    true = ground_of(record(geotiff(tmp_path / "b.tif"))).surface.lonlat(7, 9)
    assert ground_of(record(tmp_path / name)).surface.lonlat(7, 9) == pytest.approx(true, abs=1e-10)
    (tmp_path / "a.prj").write_text("nonsense")
    assert ".prj" in ground_of(record(tmp_path / name)).unplaced


def test_a_world_file_is_about_the_stored_pixels(tmp_path):
    (tmp_path / "a.jgw").write_text("1\n0\n0\n-1\n1000.5\n1999.5\n")
    place = ground_of(record(drone_photo(tmp_path / "a.jpg", orientation=6))).place
    assert place.size == (300, 400)
    assert (np.array([(300, 0), (300, 400)]) @ place.matrix + place.offset).tolist() == [[1000, 2000], [1400, 2000]]


@pytest.mark.parametrize(
    ("changes", "metres"),
    [
        ({}, NADIR),
        ({"orientation": 6}, NADIR),
        ({"size": (200, 150)}, 2 * NADIR),
        ({"size": (400, 225), "ExifImageHeight": 225}, NADIR),
        ({"FocalLength": 8.8, "FocalPlaneXResolution": 400 / 1.32, "FocalPlaneResolutionUnit": 3}, 0.375),
    ],
)
def test_a_camera_that_looks_down_gives_an_estimate(changes, metres, tmp_path):
    image = record(drone_photo(tmp_path / "a.jpg", **changes))
    assert resolution(image) == pytest.approx(metres, rel=1e-4)
    assert ground_of(image).estimated
    assert ground_of(image).camera.position == pytest.approx((-58.375, -34.6))
    assert not ground_of(record(image.file, gsd=0.5)).estimated


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"pitch": "-60"}, "straight down"),
        ({"pitch": "+0.00"}, "straight down"),
        ({"pitch": None}, "angle"),
        ({"height": "-12"}, "height"),
        ({"height": "0.4"}, "height"),
        ({"height": "nan"}, "height"),
        ({"size": (300, 300)}, "cropped"),
        ({"DigitalZoomRatio": 2.0}, "zoom"),
        ({"FocalLengthIn35mmFilm": 0}, "lens"),
    ],
)
def test_no_metres_where_the_photo_does_not_allow(changes, why, tmp_path):
    file = drone_photo(tmp_path / "a.jpg", **changes)
    assert resolution(record(file)) is None
    assert why in read_camera(file).caveat


def test_damaged_tags_never_raise(tmp_path):
    file, random = drone_photo(tmp_path / "a.jpg"), np.random.default_rng(0)
    whole = np.frombuffer(file.read_bytes(), np.uint8)
    for _ in range(300):
        damaged = whole.copy()
        damaged[random.integers(0, 400, 4)] = random.integers(0, 256, 4)
        file.write_bytes(damaged.tobytes())
        assert (metres := resolution(record(file))) is None or 0 < metres < np.inf
    assert resolution(record(tmp_path / "absent.jpg", gsd=0.2)) == pytest.approx(0.2)


def test_a_plain_photo_does_not_wait_for_rasterio(tmp_path):
    code = (
        "import sys, pathlib; from labelstudio_lite.imagery.ground import ImageRecord, resolution;"
        "assert resolution(ImageRecord('a', file=pathlib.Path(sys.argv[1]))); assert 'rasterio' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, drone_photo(tmp_path / "a.jpg")], check=True)


def test_no_datum_grid_is_downloaded(tmp_path):
    asked = []

    class Grids(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    code = (
        "import sys, pathlib; from labelstudio_lite import ImageRecord, imagery; file = pathlib.Path(sys.argv[1]);"
        "imagery.read_header(file); from labelstudio_lite.imagery.ground import resolution;"
        "print(resolution(ImageRecord('a', file=file)))"
    )
    file = geotiff(tmp_path / "a.tif", *PLACES["another datum"])
    with HTTPServer(("127.0.0.1", 0), Grids) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        wish = {"PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        done = subprocess.run([sys.executable, "-c", code, file], env=os.environ | wish, capture_output=True)
        server.shutdown()
    assert not asked
    assert float(done.stdout) == pytest.approx(0.005, rel=1e-3)


def test_real_pictures(data):
    camera = read_camera(data / "aerial_cars/DJI_0019.JPG")
    assert camera.position == pytest.approx((27.5754325, 53.9196303))
    assert (camera.height, camera.pitch, camera.resolution) == (119.8, -40.9, None)
    assert resolution(record(data / "deepforest_geotiff/OSBS_029.tif")) == pytest.approx(0.10003, abs=1e-5)
