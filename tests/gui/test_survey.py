"""A surveyor's way from an orthomosaic to a count and a GeoJSON file. `test_teach.py` covers the teaching."""

import json

import numpy as np
import pytest

from labelstudio_lite import cli, export, info
from labelstudio_lite.workflows.project import plans, review
from tests.rasters import write_raster

CARS = [[100 + 60 * row, 60 + 170 * row, 140 + 60 * row, 80 + 170 * row] for row in range(9)]
"""Each covers 8 m²."""


@pytest.fixture
def site(all_large, tmp_path, fake_detector):
    pixels = np.full((1600, 800, 3), 70, np.uint8)
    for left, top, right, bottom in CARS:
        pixels[top:bottom, left:right, 0] = 255
    (site := tmp_path / "site").mkdir()
    write_raster(site / "ortho.tif", pixels, overviews="overviews")
    return site


def counted_in_the_window(user, layer):
    panel = user.window.panels["Dataset"]
    user.session.panel_requested.emit("Dataset")
    user.settle()
    panel.layer.choose(layer)
    panel.layer.activated.emit(0)
    user.settle()
    return panel


def features(file):
    return json.loads(file.read_bytes())["features"]


def test_from_a_labelled_part_to_a_count_and_geojson(start, site, tmp_path, capsys):
    user = start().open(site)
    user.project.apply(plans.add_class(user.project, "car"))
    user.keys("1", "R")
    user.drag(CARS[0][:2], CARS[0][2:])
    user.keys("Shift+F")
    user.drag((20, 20), (400, 150))

    (pause := site / "ortho.pause").touch()
    user.keys("Ctrl+P")
    user.qtbot.waitUntil(lambda: len(user.session.review.pending) > 0, timeout=60_000)
    user.session.commands.run("prelabel-cancel")
    user.settle()
    run = user.project.latest_run.id
    first = user.shapes(run)
    assert 0 < len(first) < len(CARS)
    assert "only a part of ortho.tif" in counted_in_the_window(user, run).details.text()
    user.quit()

    pause.unlink()
    user = start().open(site)
    user.keys("Ctrl+P")
    user.settle()
    assert sorted(user.shapes(run).bounds.tolist()) == CARS and user.shapes(run)[: len(first)] == first
    user.session.review.accept_image()
    panel = counted_in_the_window(user, 1)
    assert panel.classes.counts == {"car": 9} and panel.classes.areas["car"].startswith("72.")
    user.quit()

    cli.main(["info", str(site), "--json"])
    told = json.loads(capsys.readouterr().out)
    assert told["per_class"] == {"car": 9} and told["area_m2"] == {"car": pytest.approx(72, rel=0.01)}
    account = export(site, tmp_path / "cars.geojson", "geojson")
    assert len(features(account.dest)) == 9 and account.notes == ["This includes 8 objects outside the done areas."]
    assert export(site, tmp_path / "set", "dota").written == 1


def test_a_run_counts_from_its_threshold_and_by_its_verdicts(start, site, tmp_path):
    user = start().open(site)
    user.keys("Ctrl+P")
    user.settle()
    project, run = user.project, user.project.latest_run
    scored = user.shapes(run.id).replace(score=[0.1, 0.1, 0.1, 0.3, 0.3, 0.9, 0.9, 0.9, 0.9])
    project.apply(plans.run_results(project, run, "ortho.tif", scored))
    project.apply(review.accept(project, run.id, [("ortho.tif", user.shapes(run.id)[0])]))
    project.apply(review.reject(project, run.id, [("ortho.tif", user.shapes(run.id)[8])]))
    panel = counted_in_the_window(user, run.id)
    assert panel.classes.counts == {"car": 6} and "2 predictions with a score under 0.25" in panel.details.text()
    user.session.set_min_score(0.5)
    user.qtbot.waitUntil(lambda: panel.classes.counts == {"car": 4})
    user.quit()
    assert [info(site, layer=run.name, min_score=least).objects for least in (None, 0, 0.5)] == [6, 8, 4]
    assert len(features(export(site, tmp_path / "run.geojson", "geojson", layer=run.name).dest)) == 6
    assert export(site, tmp_path / "run.json", "coco", layer=run.name).written == 9
