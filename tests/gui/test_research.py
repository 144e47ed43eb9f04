"""A researcher's journey: from a folder of ground truth and results to a report."""

import json

import pytest
from PySide6.QtTest import QTest

from labelstudio_lite import Dataset, ImageRecord, Shapes, evaluate, export, import_labels, load
from tests.gui.test_compare import LEFT, comparing, pick

BOXES = [[x, 100, x + 80, 140] for x in (50, 200, 350)]


def results(file, **images):
    """Each image's classes by number, one for each of `BOXES`."""
    rows = [
        {"image_id": id, "category_id": number, "bbox": [*box[:2], 80, 40], "score": 0.4}
        for id, numbers in images.items()
        for box, number in zip(BOXES, numbers, strict=False)
    ]
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(rows))
    return file


@pytest.fixture
def dataset(folder):
    labels = {"a.png": ["car", "van", "car"], "b.png": ["car", "van", "van"]}
    truth = Dataset.from_images((ImageRecord(name, (800, 600)), Shapes.boxes(BOXES, c)) for name, c in labels.items())
    export(truth, folder / "truth.json", "coco", pictures="none")
    results(folder / "results.json", a=[1, 2, 1], b=[1, 2, 1])
    return folder


def click_first_row(view):
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(0, 0)).center())


def test_from_a_folder_to_a_report(start, dataset, tmp_path_factory, monkeypatch):
    user = start().open(dataset)
    panel = user.window.panels["Compare"]
    assert panel.isVisible()
    user.qtbot.waitUntil(lambda: panel.live.result is not None and panel.live.result.min_score == 0.4)

    panel.tabs.setCurrentWidget(panel.images)
    assert panel.images.table.cells.table.rows == [["b.png", "2", "1", "1"]]
    panel.tabs.setCurrentWidget(panel.confusions)
    assert panel.confusions.ranked.cells.table.rows == [["van as car", "1"]]
    click_first_row(panel.confusions.ranked)
    user.settle()
    click_first_row(panel.gallery.list)
    user.keys("G")
    assert user.shapes().label.tolist() == ["car", "van", "car"]
    assert panel.summary.headline.text().endswith("updating…")
    assert comparing(user).summary.headline.text() == "AP 1.000   AP50 1.000"

    other = tmp_path_factory.mktemp("runs")
    second = results(other / "second/results.json", a=[1, 2])
    monkeypatch.setattr("PySide6.QtWidgets.QFileDialog.getOpenFileNames", lambda *_: ([str(second)], ""))
    pick(panel.controls.run, None)
    user.qtbot.waitUntil(lambda: panel.live.rival is not None)
    assert comparing(user).live.names == ("second/results", "results")
    assert panel.scores.isVisible()
    assert ["Only this finds", "0", "4"] in panel.scores.runs.cells.table.rows

    monkeypatch.setattr("PySide6.QtWidgets.QFileDialog.getSaveFileName", lambda *_: (str(other / "r.html"), ""))
    user.push_text(panel, "Report…")
    user.settle()
    assert "Found only by results" in (other / "r.html").read_text("utf-8")


def test_a_run_with_other_class_names_says_what_to_do(start, dataset):
    user = start().open(dataset)
    run = Dataset.from_images([(ImageRecord("a.png"), Shapes.boxes(BOXES, "auto", score=0.9))])
    import_labels(user.project, run)
    assert "merge it into the other" in comparing(user).summary.rules.text()


def test_results_that_cannot_be_read_do_not_keep_the_truth_shut(start, dataset):
    file = dataset / "results.json"
    file.write_text(file.read_text()[:-20])
    user = start().open(dataset)
    assert (len(user.shapes()), user.project.runs) == (3, [])
    assert "results.json was not imported" in user.warning


def test_a_correction_that_is_refused_is_not_called_done(start, dataset):
    rows = json.loads((dataset / "results.json").read_text())[:3]
    (dataset / "results.json").write_text(json.dumps([*rows, rows[0] | {"bbox": [900, 700, 9, 9]}]))
    user, said = start().open(dataset), []
    user.qtbot.waitUntil(lambda: user.session.min_score == 0.4)
    user.session.said.connect(said.append)
    user.keys("N", "G")
    assert (len(user.shapes()), said[-1]) == (3, "Left out 1 shape wholly outside the picture")


def test_importing_results_that_lie_beside_the_truth_keeps_the_truth(dataset):
    import_labels(dataset, dataset / "results.json")
    assert len(load(dataset).shapes) == 6
    assert evaluate(dataset, dataset).counts.matches == 5
