import numpy as np
import pytest
import shapely

import labelstudio_lite as lsl
from labelstudio_lite.compare.comparison import Comparison
from labelstudio_lite.compare.findings import find_around
from tests.rasters import geotiff

A, B, C = ([x, 10, x + 40, 30] for x in (0, 100, 200))


def test_mistakes_name_their_shapes_and_relabel_changes_only_one(make):
    truth = make.dataset(make.boxes(A, B, label="van"), make.boxes(A, label="van"))
    run = make.dataset(make.boxes(A, C, score=[0.6, 0.7]), make.boxes(A, score=0.9))
    result = lsl.evaluate(
        truth, run.replace(classes=(*run.classes, *truth.classes)), classes={"car": "van"}, min_score=0
    )
    assert [(m.error, m.true, m.predicted, m.score) for m in result.mistakes()] == [
        ("background", None, "van", 0.7),
        ("missed", "van", None, None),
    ]
    truth = truth.relabel(result.mistakes()[1].image, result.mistakes()[1].truth_id, "car")
    assert truth.shapes.label.tolist() == ["van", "car", "van"]
    result = lsl.evaluate(truth, run, min_score=0)
    assert result.confusions == [("van", "car", 2)]
    assert [m.score for m in result.mistakes(result.confusions[0])] == [0.9, 0.6]
    with pytest.raises(lsl.Error, match="no shape"):
        truth.relabel("other.jpg", 0, "car")


def test_runs_compared_as_different_shapes_are_not_set_side_by_side(make):
    truth = make.dataset(make.rotated([50, 50, 40, 10, 30]))
    with pytest.raises(lsl.Error, match="one shape"):
        lsl.evaluate(truth, truth).versus(lsl.evaluate(truth, truth, shape="box"))


def crowded(make, seed):
    random = np.random.default_rng(seed)
    corner = np.random.default_rng(0).uniform(0, 900, (300, 2)) + random.normal(0, 5, (300, 2))
    outlines = shapely.buffer(shapely.points(corner), 15, quad_segs=2)
    return make.dataset(lsl.Shapes.polygons(outlines, random.choice(["a", "b"], 300), score=random.random(300)))


def test_the_verdict_from_a_neighbourhood_is_that_from_the_whole_image(make):
    result = lsl.evaluate(crowded(make, 1), crowded(make, 2), shape="rotated", min_score=0)
    whole, bounds = result.findings, result.comparison.predictions.shapes.bounds
    for row in range(0, 300, 5):
        near = find_around(result.comparison, result.outcome, bounds[whole.prediction[row]])
        own = np.flatnonzero(near.prediction == whole.prediction[row])[0]
        assert (near.verdict[own], near.truth[own]) == (whole.verdict[row], whole.truth[row])


def test_rectangles_kept_from_before_an_edit_are_those_of_a_fresh_start(make):
    before = lsl.evaluate(crowded(make, 1), crowded(make, 2), shape="rotated").comparison
    shapes = before.truth.shapes
    edited = make.dataset(shapes[1:]).replace(
        shapes=lsl.Shapes.concat([shapes[1:-1], shapes[-1].transformed(offset=(3, 3))])
    )
    kept, fresh = (Comparison(edited, before.predictions, before.protocol, before.floor, old) for old in (before, None))
    assert np.array_equal(kept.truth_prints.bounds, fresh.truth_prints.bounds)
    assert np.array_equal(kept.links, fresh.links)


def test_a_loaded_project_is_scored_under_the_protocol_of_its_files(folder, tmp_path_factory):
    labels = tmp_path_factory.mktemp("labelTxt")
    (labels / "a.txt").write_text("100 100 200 110 190 150 90 140 car 0\n")
    lsl.import_labels(folder, labels)
    truth = lsl.load(folder)
    assert lsl.evaluate(truth, truth).protocol == lsl.evaluate(folder, truth).protocol == "dota"


def test_geojson_on_either_side_is_laid_on_the_pictures_of_the_other(tmp_path):
    site, file = tmp_path / "site", tmp_path / "gis/deep/cars.geojson"
    geotiff(site / "o.tif")
    run = lsl.Dataset.from_images([(lsl.ImageRecord("o.tif"), lsl.Shapes.boxes([A, B], "car", score=0.9))])
    lsl.import_labels(site, run)
    predicted = lsl.load(site, role="predictions")
    lsl.export(predicted, file, "geojson")
    assert lsl.evaluate(file, site).ap == lsl.evaluate(predicted, file).ap == 1
    assert lsl.evaluate(file, file, images=site).ap == 1
