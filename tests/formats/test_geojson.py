import json

import numpy as np
import pytest
import shapely
from rasterio import Affine

import labelstudio_lite as lsl
from labelstudio_lite import formats
from labelstudio_lite.geometry.boxes import corners_from_xywha
from labelstudio_lite.imagery.georeference import read_georeference
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, Kind, LabelClass, Shapes
from labelstudio_lite.workflows import sources
from labelstudio_lite.workflows.project import plans
from labelstudio_lite.workflows.project.opening import open_project
from tests.programs import output_of
from tests.rasters import PLACES, UTM, geotiff

RING = shapely.box(10, 10, 60, 60).difference(shapely.box(20, 20, 30, 30))


def random_shapes(seed, count=20):
    random = np.random.default_rng(seed)
    turned = corners_from_xywha(random.uniform((0, 0, 2, 2, -180), (400, 300, 90, 90, 180), (count, 5)))
    odd = [RING, shapely.MultiPolygon([RING, shapely.box(70, 70, 80, 90)]), shapely.box(5, 5, 9, 9)]
    return Shapes.concat(
        [
            Shapes.boxes(random.uniform(0, 300, (count, 4)), "车", score=random.random(count)),
            Shapes.rotated(turned, "b", flags=Flag.DIFFICULT | Flag.CROWD, attributes={"Class": 1, "note": "x"}),
            Shapes.rotated(turned[:, ::-1], "b"),
            Shapes.rotated(turned.round(), "skewed"),
            Shapes.rotated(corners_from_xywha([50, 50, 30, 10, 90]), "level"),
            Shapes.polygons([*odd, shapely.reverse(shapely.Polygon([(1, 1), (50, 3), (20, 40)]))], "c"),
        ]
    )


def exported(tmp_path, shapes, place=UTM):
    image = ImageRecord("a.tif", (400, 300), geotiff(tmp_path / "site/a.tif", *place), "val")
    lsl.export(Dataset.from_images([(image, shapes)], [LabelClass("unused")]), tmp_path / "site/a.geojson", "geojson")
    return tmp_path / "site/a.geojson"


def drawn(file, *features, **members):
    """Features of (geometry, properties), as a GIS would save them."""
    listed = [{"type": "Feature", "properties": told, "geometry": geometry} for geometry, told in features]
    file.write_text(json.dumps({"type": "FeatureCollection", **members, "features": listed}))
    return file


def on(picture, *pixels):
    ring = read_georeference(picture).to_lonlat(np.array([*pixels, pixels[0]], float))
    return {"type": "Polygon", "coordinates": [[[*point, 12.5] for point in ring.tolist()]]}


def assert_same(back, shapes, within=0.01):
    for column in ("kind", "label", "flags", "attributes"):
        assert getattr(back, column).tolist() == getattr(shapes, column).tolist()
    assert np.allclose(back.score, shapes.score, equal_nan=True)
    assert np.abs(back.corners - shapes.corners).max() < within
    assert shapely.hausdorff_distance(back.geometry, shapes.geometry).max() < 1.5 * within


@pytest.mark.parametrize(("seed", "name"), list(enumerate(PLACES)))
def test_shapes_come_back(seed, name, tmp_path):
    shapes = random_shapes(seed)
    file = exported(tmp_path, shapes, PLACES[name])
    back = formats.read(file)
    assert_same(back.shapes, shapes)
    assert (back.class_names[0], back.images[0].split, back.notes) == ("unused", "val", ())
    content = json.loads(file.read_bytes())
    assert "crs" not in content
    for feature in content["features"]:
        outline = shapely.geometry.shape(feature["geometry"])
        assert outline.bounds[2] - outline.bounds[0] < 1 and -180.01 < outline.bounds[0] < 180.01
        for part in shapely.get_parts(outline):
            assert part.exterior.is_ccw and not any(hole.is_ccw for hole in part.interiors)


@pytest.mark.parametrize(
    ("through", "options", "within"),
    [("b.gpkg", [], 0.01), ("b.geojson", ["-t_srs", "EPSG:32617"], 0.01), ("b.geojson", ["-lco", "RFC7946=YES"], 0.07)],
)
def test_shapes_survive_being_saved_by_gdal(through, options, within, tmp_path):
    shapes = random_shapes(1).replace(attributes=None)
    output_of("ogr2ogr", "-nlt", "MULTIPOLYGON", *options, tmp_path / through, exported(tmp_path, shapes))
    output_of("ogr2ogr", "-f", "GeoJSON", tmp_path / "c.json", tmp_path / through)
    assert_same(formats.read(tmp_path / "c.json", images=tmp_path / "site").shapes, shapes, within)


def test_properties_and_edits(tmp_path):
    file = exported(tmp_path, Shapes.boxes([[10, 10, 50, 30]] * 3, "car"))
    content = json.loads(file.read_bytes())
    first, second, third = content["features"]
    sizes = [first["properties"].pop(name) for name in ("length_m", "width_m", "area_m2")]
    assert sizes == pytest.approx([4, 2, 8], rel=1e-3)
    assert first["properties"] == {"class": "car", "image": "a.tif", "shape": "box"}
    second["geometry"] = on(file.with_suffix(".tif"), (10, 10), (50, 10), (53, 31), (10, 30))
    third["geometry"] = on(file.with_suffix(".tif"), *corners_from_xywha([50, 50, 40, 20, 30])[0])
    file.write_text(json.dumps(content))
    assert formats.read(file).shapes.kind.tolist() == [Kind.BOX, Kind.POLYGON, Kind.ROTATED]


def test_a_file_from_scratch_lands_on_the_pictures_that_it_covers(tmp_path):
    tiles = [
        geotiff(tmp_path / f"site/{n}.tif", UTM[0], Affine(0.1, 0, 404200 + 40 * n, 0, -0.1, 3285100)) for n in range(3)
    ]
    elsewhere = {"type": "Polygon", "coordinates": [[[9, 0], [9.1, 0], [9, 0.1]]]}
    file = drawn(
        tmp_path / "trees.json",
        (on(tiles[0], (380, 10), (430, 10), (400, 50)), {"id": None, "Label": "oak", "score": 3}),
        (on(tiles[0], (380, 60), (400, 60), (400, 90), (380, 90)), None),
        (elsewhere, {"NAME": "far"}),
        ({"type": "Point", "coordinates": [1, 2]}, {"class": 7.0}),
        (None, {"class": "oak"}),
    )
    plan = lsl.import_labels(tmp_path / "site", file)
    assert "1 × point, 1 × feature without an outline, 1 × outline on no" in " ".join(plan.notes)
    dataset = sources.load(tmp_path / "site")
    assert [(image.name, shapes.label.tolist()) for image, shapes in dataset] == [
        ("0.tif", ["oak", "unnamed"]),
        ("1.tif", ["oak"]),
    ]
    assert dataset.shapes.bounds[2] == pytest.approx([-20, 10, 30, 50], abs=0.01)
    assert (dataset.shapes.attributes[0], dataset.shapes.kind[1]) == ({"score": 3}, Kind.BOX)
    assert lsl.import_labels(tmp_path / "site", file).added == 0


def test_coming_back_adds_only_what_was_changed(tmp_path):
    site, shapes = tmp_path / "site", random_shapes(3, 200).replace(score=np.nan)
    file = exported(tmp_path, shapes).rename(tmp_path / "a.geojson")
    lsl.import_labels(site, Dataset.from_images([(ImageRecord("a.tif"), shapes)]))
    content = json.loads(file.read_bytes())
    del content["features"][-4]["geometry"]["coordinates"][1]  # a hole is filled in, within the same bounds
    file.write_text(json.dumps(content))
    assert lsl.import_labels(site, file).added == 1


def test_labels_move_to_another_mosaic_of_the_same_ground(tmp_path):
    file = exported(tmp_path, Shapes.boxes([10, 10, 50, 30], "car"))
    geotiff(tmp_path / "later/b.tif", UTM[0], Affine(0.05, 0, 404200, 0, -0.05, 3285100))
    lsl.import_labels(tmp_path / "later", file)
    assert sources.load(tmp_path / "later").shapes.bounds.tolist() == [[20, 20, 100, 60]]


def test_without_a_picture_it_can_only_be_counted(tmp_path, folder):
    file = exported(tmp_path, random_shapes(0)).rename(tmp_path / "a.geojson")
    summary = lsl.info(file)
    assert (summary.format, summary.images, summary.objects, summary.per_class["b"]) == ("geojson", 1, 85, 40)
    with pytest.raises(lsl.Error, match="georeferenced picture, and none was found"):
        lsl.export(file, tmp_path / "out", "coco")
    with pytest.raises(lsl.Error, match=r"png: it has no georeference"):
        lsl.import_labels(folder, file)
    file.rename(folder / file.name)
    with open_project(folder) as project:
        assert len(project.images) == 3 and project.notes[0].startswith("Not imported")


def test_pictures_without_a_place_are_not_exported(tmp_path, labelled):
    plain = labelled({"a.png": Shapes.boxes([1, 1, 5, 5], "car")})
    with pytest.raises(lsl.Error, match=r"a\.png: it has no georeference"):
        lsl.export(plain, tmp_path / "out.geojson", "geojson")
    assert not (tmp_path / "out.geojson").exists()
    placed = ImageRecord("b.tif", (400, 300), geotiff(tmp_path / "b.tif"))
    account = lsl.export(Dataset.from_images([*plain, (placed, Shapes.empty())]), tmp_path / "out", "geojson")
    assert (account.images, account.skipped.total()) == (1, 1)
    assert [image.name for image in formats.read(tmp_path / "out", images=tmp_path).images] == ["b.tif"]


@pytest.mark.parametrize(
    ("ring", "crs", "cause"),
    [
        ([[404200, 3285100], [404201, 3285100], [404200, 3285101]], None, "not longitude and latitude"),
        ([[0, 0], [1, 0], [0, 1]], {"type": "link", "properties": {"href": "a.prj"}}, "no EPSG code"),
        ([[0, 0], [1, 0], [0, 1]], {"type": "name", "properties": {"name": "EPSG:999999"}}, "unknown"),
        ([[0, 0], [1, 0]], None, "feature 1: a polygon needs three"),
        ([[0, 0], [1, float("nan")], [0, 1]], None, "feature 1: a coordinate is not"),
        ([[0, 0], [1], [0, 1]], None, "feature 1"),
    ],
)
def test_faults_are_named(ring, crs, cause, tmp_path):
    with pytest.raises(lsl.Error, match=cause):
        lsl.info(drawn(tmp_path / "a.geojson", ({"type": "Polygon", "coordinates": [ring]}, {}), crs=crs))


def test_a_flight_path_beside_the_labels_is_no_label_set(tree):
    folder = tree({"a.png": (100, 100), "a.txt": "0 0.5 0.5 0.2 0.2"})
    drawn(folder / "shots.geojson", ({"type": "Point", "coordinates": [1, 2]}, {}))
    assert lsl.info(folder).format == "yolo"
    assert lsl.info(folder / "shots.geojson").not_held == {"point": 1}


def test_real_tree_crowns(data, tmp_path):
    source, file = data / "deepforest_geotiff", tmp_path / "crowns.json"
    lsl.export(source, file, "geojson")
    truth, back = formats.read(source).shapes, formats.read(file, images=source).shapes
    assert np.abs(back.corners - truth.corners).max() < 0.01
    assert lsl.evaluate(source, file).ap50 == pytest.approx(1)
    assert f"Feature Count: {len(truth)}" in output_of("ogrinfo", "-so", "-al", file)


@pytest.mark.parametrize(
    ("stated", "gsd"), [("0.25", 0.25), (" 0.25", 0.25), *((x, None) for x in ("null", "0", "nan", ""))]
)
def test_dota_keeps_its_gsd_through_a_project(stated, gsd, tree, tmp_path):
    rows = f"imagesource:GoogleEarth\r\ngsd:{stated}\r\n1 1 9 1 9 9 1 9 car 0\r\n"
    folder = tree({"images/a.png": (100, 100), "labelTxt/a.txt": rows})
    with open_project(folder) as project:
        lsl.export(project, tmp_path / "out", "dota")
    assert formats.read(tmp_path / "out").images[0].gsd == gsd


def layer(file, **properties):
    """One square on the UTM raster, as QGIS would save it."""
    ring = [[UTM[1].c + x / 10, UTM[1].f - y / 10] for x, y in ((20, 20), (60, 20), (60, 50), (20, 50), (20, 20))]
    feature = {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    crs = {"type": "name", "properties": {"name": UTM[0]}}
    file.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": [feature]}))
    return file


@pytest.mark.parametrize(
    ("size", "areas", "done"),
    [((400, 300), (), True), ((400, 300), ((0, 0, 99, 99),), False), ((6000, 5000), (), False)],
)
def test_a_map_layer_does_not_finish_an_orthomosaic(tmp_path, size, areas, done):
    geotiff(tmp_path / "site/a.tif", size=size)
    with open_project(tmp_path / "site") as project:
        if areas:
            project.apply(plans.mark(project, "a.tif", areas=areas))
        lsl.import_labels(project, layer(tmp_path / "drawn.geojson", Class="tree"))
        status = project.statuses()["a.tif"]
        assert (status.done, status.areas, len(project.shapes("a.tif"))) == (done, areas, 1)


@pytest.mark.parametrize(("properties", "objects"), [({"name": "North field"}, 0), ({"Species": "oak"}, 1)])
def test_the_sites_boundary_is_not_taken_for_labels(tmp_path, properties, objects):
    geotiff(tmp_path / "a.tif")
    file = layer(tmp_path / "boundary.geojson", **properties)
    with open_project(tmp_path) as project, open_project(file) as asked:
        assert (len(project.shapes("a.tif")), len(asked.shapes("a.tif"))) == (objects, 1)
        assert any("not imported" in note for note in project.notes) == (not objects)
