"""Detecting, teaching and exporting on rasters that are read in windows."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio.shutil
import safetensors.numpy
from PIL import Image

from labelstudio_lite import (
    Dataset,
    ImageRecord,
    InputError,
    Shapes,
    cli,
    export,
    imagery,
    import_labels,
    predict,
    train,
)
from labelstudio_lite.errors import Cancelled, Error
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.models import running, scale, tiling
from labelstudio_lite.models.detector import Settings
from labelstudio_lite.models.taught.lesson import plan
from labelstudio_lite.models.taught.pictures import GREY, Pictures
from labelstudio_lite.models.taught.spec import METADATA_KEY, read_spec
from labelstudio_lite.scenes import generate_scene
from labelstudio_lite.workflows import teachable, validation
from labelstudio_lite.workflows.bands import choose_bands
from labelstudio_lite.workflows.evaluate import compare
from tests.models.fake_detector import Patches
from tests.rasters import write_raster

CARS = [[900, 40, 940, 60], [1180, 380, 1230, 410], [1500, 700, 1540, 730]]


@pytest.fixture
def ortho(tmp_path):
    """Its left half is no-data."""
    pixels = np.full((800, 1600, 3), 90, np.uint8) + np.arange(1600, dtype=np.uint8)[:, None] % 2
    pixels[:, :800] = 0
    for left, top, right, bottom in CARS:
        pixels[top:bottom, left:right, 0] = 255
    (folder := tmp_path / "site").mkdir()
    file = write_raster(folder / "ortho.tif", pixels, nodata=0)
    return ImageRecord(file.name, (1600, 800), file)


class Counting(Patches):
    tiles = 0

    def detect(self, tiles, request):
        self.tiles += len(tiles)
        # It also sees a bus in every tile's corner.
        return [
            Shapes.concat([s, Shapes.boxes([5, 5, 20, 20], "bus", score=0.9)]) for s in super().detect(tiles, request)
        ]


@pytest.mark.parametrize("factor", [0.5, 1, 1.5])
def test_detection_skips_no_data_and_finds_everything_else(all_large, ortho, factor):
    detector = Counting()
    found = tiling.detect(detector, imagery.open_picture(ortho), Settings(scale=factor))
    assert sorted(found.bounds[found.label == "car"].tolist()) == pytest.approx(np.array(CARS), abs=2)
    assert found.bounds[:, 2].min() > 800
    assert detector.tiles - 1 < len(tiling.windows((1600 * factor, 800 * factor), 400, 0.2, True))


@pytest.mark.parametrize(("factor", "overlap"), [(1, 0.2), (0.7, 0), (1.3, 0.6)])
def test_strips_hold_what_one_pass_finds_and_resume_at_any_of_them(monkeypatch, factor, overlap):
    monkeypatch.setattr(tiling, "SAMPLED_PIXELS", 0)
    pixels, random = np.zeros((1900, 900, 3), np.uint8), np.random.default_rng(0)
    for x, y in np.ndindex(6, 13):
        left, top = np.array([x, y]) * 145 + random.integers(0, 50, 2)
        pixels[top : top + random.integers(20, 90), left : left + 40, 0] = 255
    settings = Settings(scale=factor, overlap=overlap)
    strips = list(tiling.strips(Patches(), pixels, settings, top=0))
    whole = tiling.detect(Patches(), pixels, settings)
    assert len(strips) > 3 and len(whole) == 78
    assert sorted(Shapes.concat(part for part, _ in strips).bounds.tolist()) == sorted(whole.bounds.tolist())
    assert list(tiling.strips(Patches(), pixels, settings, top=strips[1][1])) == strips[2:]


def test_predict_resumes_within_a_large_picture(ortho, fake_detector):

    def stop_at_the_last_row(done, total, text):
        if done > 0.75:
            raise Cancelled

    with pytest.raises(Cancelled):
        predict(ortho.file, progress=stop_at_the_last_row)
    found = predict(ortho.file)
    assert sorted(found.shapes.bounds.tolist()) == CARS
    assert any(note.startswith("Resumed ortho.tif at y = ") for note in found.notes)


def test_tiled_export_leaves_out_no_data_and_keeps_the_pixels(all_large, ortho, tmp_path):
    dataset = Dataset.from_images([(ortho, Shapes.boxes(CARS, "car"))])
    account = export(dataset, tmp_path / "out", "dota", tile=400, overlap=0)
    assert account.images == 4
    assert "Left out 4 tiles of no-data." in account.notes
    [tile] = (tmp_path / "out").rglob("ortho__800_0.png")
    assert np.array_equal(Image.open(tile), imagery.load(ortho.file)[:400, 800:1200])


def test_an_export_of_a_huge_picture_in_one_piece_advises_tiles(ortho, tmp_path, monkeypatch):
    monkeypatch.setattr("labelstudio_lite.formats.exporting.pictures.TRAINABLE_SIDE", 1000)
    dataset = Dataset.from_images([(ortho, Shapes.boxes(CARS, "car"))])
    assert "--tile" in " ".join(export(dataset, tmp_path / "whole", "yolo").notes)
    assert "--tile" not in " ".join(export(dataset, tmp_path / "tiles", "yolo", tile=400).notes)


def test_a_model_file_with_endlessly_nested_metadata_is_called_damaged(tmp_path):
    nested = '{"version": 2, "classes": ' + "[" * 100_000 + "]" * 100_000 + "}"
    safetensors.numpy.save_file({}, file := tmp_path / "a.safetensors", {METADATA_KEY: nested})
    with pytest.raises(InputError, match="damaged"):
        read_spec(file)


def test_a_vrt_that_is_named_directly_is_refused_as_such(ortho):
    rasterio.shutil.copy(ortho.file, file := ortho.file.with_suffix(".vrt"), driver="VRT")
    for command in (predict, choose_bands):
        with pytest.raises(InputError, match="GDAL VRT"):
            command(file)


def test_the_tiles_of_one_huge_picture_are_split_by_ground(ortho, tmp_path, monkeypatch):
    monkeypatch.setattr("labelstudio_lite.formats.exporting.pipeline.TRAINABLE_SIDE", 1000)
    areas = ((800, 0, 1300, 500), (1400, 600, 1600, 800))
    dataset = Dataset.from_images([(replace(ortho, done_areas=areas), Shapes.boxes(CARS, "car"))])
    account = export(dataset, tmp_path / "out", "yolo", tile=400, split=(60, 40))
    covered = np.zeros((2, 800, 1600), bool)
    for side, split in enumerate(("train", "val")):
        for tile in (tmp_path / "out/images" / split).iterdir():
            (left, top), (width, height) = map(int, tile.stem.split("_")[2:]), imagery.read_header(tile).size
            covered[side, top : top + height, left : left + width] = True
    assert covered.any(axis=(1, 2)).all() and not covered.all(axis=0).any()
    assert covered.sum() == 500 * 500 + 200 * 200 and not account.skipped


def test_predict_refuses_geojson_without_a_georeference_before_it_runs(folder, monkeypatch):
    monkeypatch.setattr(running, "JOBS", "none")
    with pytest.raises(Error, match=r"a\.png: it has no georeference"):
        predict(folder, folder / "found.geojson", format="geojson")


def test_a_large_picture_is_taught_in_pieces_of_its_done_areas(all_large, ortho, monkeypatch):
    monkeypatch.setattr(teachable, "PIECE_SIDE", 350)
    monkeypatch.setattr(teachable, "PIECE_OBJECTS", 1)
    image = replace(ortho, done_areas=((850, 0, 1450, 500),))
    material = validation.set_aside(
        validation.gather([Dataset.from_images([(image, Shapes.boxes(CARS[:2], "car"))])], None, lambda *_: None), None
    )
    [pieces] = material.taught
    assert len(pieces.images) == 4 and len(pieces.shapes) == 2 and material.held_out is None
    lesson = plan([pieces])
    assert lesson.spec.resolution == pytest.approx(0.1 * 45 / lesson.spec.sizes[0], rel=0.05)
    pictures = Pictures(lesson, np.random.default_rng(0))
    for index, (piece, shapes) in enumerate(pieces):
        pixels = pictures.cut(index, np.eye(2), np.zeros(2), max(piece.size))
        assert all(pixels[y, x, 0] > 240 for x, y in shapes.corners.mean(axis=1).astype(int))
        assert tuple(pixels[100, 5]) == GREY


def test_a_known_resolution_gives_the_scale_unless_what_is_found_says_otherwise():
    info = replace(Patches.info, sizes={"car": 30}, scales=(0.1, 1, 3), resolution=0.15, threshold=0.5)
    looks = []

    def look(factor, glance):
        looks.append((round(factor, 2), glance))
        return Shapes.boxes([[0, 0, 100, 40]] * 5, "car", score=0.95 if 0.18 < factor < 0.5 else 0.1)

    assert scale.search(info, look, 0.045)[1].score[0] == 0.95 and looks == [(0.3, False)]
    assert scale.search(info, look, 0.4)[1].score[0] == 0.95 and looks[-1] == (0.3, False)


@pytest.mark.parametrize("scales", [(0.1, 1, 3), (0.25, 0.3, 0.4)])
def test_many_faint_false_alarms_do_not_confirm_a_wrong_resolution(scales):
    info = replace(Patches.info, sizes={"car": 30}, scales=scales, resolution=0.15, threshold=0.5)

    def look(factor, glance):
        if 0.15 < factor < 0.5:
            return Shapes.boxes([[0, 0, 100, 40]] * 50, "car", score=0.95)
        return Shapes.boxes([[0, 0, 30 / factor, 9]] * 60, "car", score=0.6)

    assert scale.search(info, look, 0.3)[0] == pytest.approx(0.3)


def test_dotas_gsd_and_the_projects_bands_reach_the_model(tmp_path, monkeypatch):
    for name in ("images", "labelTxt"):
        (tmp_path / name).mkdir()
    Image.new("I;16", (64, 64)).save(tmp_path / "images/a.png")
    (tmp_path / "labelTxt/a.txt").write_text("imagesource:GoogleEarth\ngsd:0.25\n1 1 9 1 9 5 1 5 ship 0\n")
    from labelstudio_lite.workflows.prelabel import _pictures

    for place in (tmp_path, tmp_path / "images", tmp_path / "images/a.png"):
        assert [(image.gsd, image.bands) for image in _pictures(place)] == [(0.25, ())]
    choose_bands(tmp_path, limits=(0, 9))
    assert [(image.gsd, image.bands) for image in _pictures(tmp_path / "images")] == [
        (0.25, (Bands("1 × uint16", (), (0, 9)),))
    ]


def test_the_model_sees_the_chosen_bands_and_remembers_them(tmp_path, warm, device, capsys, monkeypatch):
    scene = generate_scene(3, (420, 420), 36)
    noise = np.random.default_rng(0).integers(0, 4000, (420, 420, 3), np.uint16)
    values = np.dstack([noise, scene.pixels[..., ::-1].astype(np.uint16) * 16])
    for name in ("site", "next"):
        (tmp_path / name).mkdir()
        write_raster(tmp_path / name / "a.tif", values, metres=0.125)
    truth = Dataset.from_images([(ImageRecord("a.tif"), Shapes.rotated(scene.corners, scene.labels))])

    def score(folder, **options):
        return compare(truth, predict(tmp_path / folder, device=device, **options)).per_class["car"]["AP50"]

    assert score("site") < 0.1
    assert cli.main(["bands", str(tmp_path / "site"), "6,5,4", "--limits", "0", "4080", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["shown"] == [6, 5, 4]
    assert score("site") > 0.8
    import_labels(tmp_path / "site", truth)
    model = train(
        tmp_path / "site", tmp_path / "m.safetensors", minutes=0.005, start="starter", device=device
    ).model_file
    assert read_spec(model).bands == (Bands("6 × uint16", (6, 5, 4), (0, 4080)),)
    assert score("next", model=model) > 0.3
    export(tmp_path / "site", tmp_path / "out", "yolo")
    assert np.abs(np.asarray(Image.open(next((tmp_path / "out").rglob("a.png"))), int) - scene.pixels).max() <= 1


def test_choosing_bands_names_what_is_wrong(folder, capsys):
    with pytest.raises(InputError, match="no bands to choose"):
        choose_bands(folder, (1,))
    write_raster(folder / "d.tif", np.zeros((8, 8, 4), np.uint16))
    for arguments, message in (
        (["5"], "from 1 to 4"),
        (["1,2"], "one band or three"),
        (["--limits", "3", "-2"], "below"),
    ):
        assert cli.main(["bands", str(folder), *arguments]) == 1
        assert message in capsys.readouterr().err
    assert choose_bands(folder).shown == (1, 2, 3) and not list(folder.glob("*.lslite"))


def test_a_choice_of_bands_holds_in_parts_and_for_label_files_and_exported_pictures(tmp_path):
    (site := tmp_path / "site").mkdir()
    write_raster(site / "a.tif", np.dstack([np.full((40, 30), 100 * band, np.uint16) for band in range(1, 6)]))
    choose_bands(site, (5, 3, 2))
    assert choose_bands(site, limits=(0, 510)).shown == (5, 3, 2)
    (site / "a.txt").write_text("gsd:0,26\n1 1 9 1 9 5 1 5 ship 0\n")
    export(site / "a.txt", tmp_path / "out", "dota")
    assert imagery.load(next((tmp_path / "out").rglob("a.png")))[0, 0].tolist() == [250, 150, 100]
    assert "gsd:0.26" in next((tmp_path / "out").rglob("a.txt")).read_text()
    assert choose_bands(site, reset=True).choice is None
