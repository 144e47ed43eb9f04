import json

import numpy as np
import pytest
import shapely
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from labelstudio_lite.compare.comparison import Counts, Status
from labelstudio_lite.compare.findings import Verdict
from labelstudio_lite.compare.looks import LOOKS
from labelstudio_lite.gui.canvas.styles import Stroke, argb
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS, new_ids
from labelstudio_lite.workflows import sources
from labelstudio_lite.workflows.evaluate import evaluate
from labelstudio_lite.workflows.project import plans

LEFT = Qt.MouseButton.LeftButton
FOUND, MISSED, STRAY = [100, 100, 200, 200], [300, 100, 400, 200], [500, 400, 600, 500]


def label(user, **images):
    changes = [
        ShapeChange(LABELS, f"{n}.png", Shapes.empty(), s.replace(id=new_ids(len(s)))) for n, s in images.items()
    ]
    user.project.apply(plans.change_shapes(user.project, "Draw", changes))


def add_run(user, name, **images):
    run = plans.new_layer(user.project, name, "predictions")
    for image, shapes in images.items():
        user.project.apply(plans.run_results(user.project, run, f"{image}.png", shapes), undoable=False)
    return run.id


def comparing(user):
    panel = user.window.panels["Compare"]
    user.session.panel_requested.emit("Compare")
    user.qtbot.waitUntil(lambda: not panel.live.busy, timeout=20_000)
    user.settle()
    return panel


def pick(choices, value):
    choices.setCurrentIndex(list(choices.options).index(value))
    choices.activated.emit(choices.currentIndex())


@pytest.fixture
def panel(user):
    """a.png has a match at IoU 0.8, a miss and a false positive. In b.png a car is taken for a van."""
    label(user, a=Shapes.boxes([FOUND, MISSED], "car"), b=Shapes.boxes([FOUND], "car"))
    first = Shapes.boxes([[100, 100, 200, 180], STRAY], "car", score=[0.9, 0.6])
    add_run(user, "first", a=first, b=Shapes.boxes([FOUND], "van", score=0.8))
    return comparing(user)


def looks(user, layer):
    styled = user.canvas.scene.layers[layer]
    return list(zip(styled.color.tolist(), styled.stroke.tolist(), strict=True))


def test_statuses_differ_in_colour_and_line_and_follow_the_sliders(user, panel):
    match, false, miss = (argb(LOOKS[s].color) for s in (Status.MATCH, Status.FALSE_POSITIVE, Status.MISS))
    run = panel.live.choice.run
    assert looks(user, run) == [(match, Stroke.SOLID), (false, Stroke.DASHED)]
    assert looks(user, LABELS)[1] == (miss, Stroke.DOTTED)
    assert panel.tally.rows == {"Image": Counts(1, 1, 1), "All": Counts(1, 2, 2)}
    x, y = user.canvas.view.to_widget((150, 180)).astype(int).tolist()
    picture = user.canvas.grab().toImage()
    assert any(
        QColor(picture.pixel(x, y + dy)).blue() > QColor(picture.pixel(x, y + dy)).red() + 80 for dy in (-1, 0, 1)
    )

    panel.iou.setValue(85)
    assert (looks(user, run)[0], looks(user, LABELS)[0]) == ((false, Stroke.DASHED), (miss, Stroke.DOTTED))
    panel.score.setValue(85)
    assert panel.tally.rows == {"Image": Counts(0, 1, 2), "All": Counts(0, 1, 3)}
    assert comparing(user).live.result.counts == Counts(0, 1, 3)

    user.session.panel_requested.emit("Label")
    assert (user.canvas.stylist, user.session.compared_layers) == (None, set())
    assert looks(user, LABELS)[0][1] == Stroke.SOLID


def test_measures_change_during_a_drag_and_counts_after_it(user, panel):
    user.click((150, 190))
    assert (panel.overlay.focus.title, panel.overlay.values["iou"]) == ("Match", "0.800")
    assert list(panel.overlay.values) == ["iou", "giou", "diou", "ciou", "gwd", "kld", "kfiou", "angle"]
    user.press((150, 150))
    user.move((200, 150), held=LEFT)
    assert (panel.overlay.values["iou"], panel.overlay.values["giou"]) == ("0.286", "0.219")
    user.move((260, 150), held=LEFT)
    assert (panel.overlay.values["iou"], panel.overlay.values["giou"]) == ("0.000", "-0.143")
    user.qtbot.waitUntil(lambda: panel.overlay.values["gwd"] == "110.9 px")
    user.move((550, 450), held=LEFT)
    assert (panel.overlay.focus.title, panel.overlay.values["iou"]) == ("Enough overlap", "1.000")
    user.release((550, 450))
    assert panel.overlay.focus.title == "Match"
    assert panel.live.here().outcome.prediction_status.tolist() == [Status.FALSE_POSITIVE, Status.MATCH]


def test_one_key_visits_every_error_and_another_mends_the_truth(user, panel):
    seen = []
    for _ in range(4):
        user.keys("N")
        seen.append((user.session.image, panel.overlay.focus.title))
    assert seen == [("a.png", "Missed"), ("a.png", "Background"), ("b.png", "Wrong class"), ("a.png", "Missed")]
    user.keys("G", "N", "G", "N", "G")
    assert panel.tally.rows["Image"] == Counts(1, 0, 0)
    result = comparing(user).live.result
    assert (result.counts, user.shapes().label.tolist()) == (Counts(3, 0, 0), ["van"])
    assert "2 of 3 labels were accepted from this same run" in " ".join(result.notes)
    user.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert comparing(user).live.result.counts == Counts(1, 2, 2)


def test_a_type_or_a_matrix_cell_filters_the_gallery_and_a_crop_opens(user, panel):
    gallery = panel.gallery
    assert gallery.list.crops.rowCount() == 4
    user.push(gallery.types[Verdict.MISSED])
    assert gallery.list.crops.shown[1].verdict.tolist() == [Verdict.MISSED] * 2
    panel.tabs.setCurrentWidget(panel.confusions)
    matrix = panel.confusions.matrix
    assert matrix.cells.table.rows == [["car", "1", "1", "1"], ["van", "", "", ""], ["background", "1", "", ""]]
    QTest.mouseClick(matrix.viewport(), LEFT, pos=matrix.visualRect(matrix.cells.index(0, 2)).center())
    assert gallery.isVisible()
    assert gallery.list.crops.shown[1].verdict.tolist() == [Verdict.WRONG_CLASS]
    user.qtbot.waitUntil(lambda: gallery.list.crops.picture(0) is not None)
    assert QColor(gallery.list.crops.picture(0).pixel(96, 96)).red() == 70
    QTest.mouseClick(gallery.list.viewport(), LEFT, pos=gallery.list.visualRect(gallery.list.crops.index(0)).center())
    assert (user.session.image, user.session.desk.selected.label.tolist()) == ("b.png", ["car"])
    user.keys("2")
    assert user.shapes().label.tolist() == ["van"]


def test_two_runs_and_any_layer_as_truth(user, panel):
    first = panel.live.choice.run
    second = add_run(user, "second", a=Shapes.boxes([FOUND, MISSED], "car", score=[0.9, 0.55]))
    assert panel.live.choice.run == second
    pick(panel.controls.rival, first)
    comparing(user)
    pick(panel.gallery.kind, "only_this")
    assert panel.gallery.list.crops.shown[1].score.tolist() == [0.55]
    pick(panel.controls.truth, first)
    assert comparing(user).tally.rows == {"Image": Counts(1, 1, 1), "All": Counts(1, 1, 2)}
    assert list(user.session.desk.shown) == [first, second]
    panel.score.setValue(70)
    assert comparing(user).tally.rows == {"Image": Counts(1, 0, 0), "All": Counts(1, 0, 1)}


def test_the_pages_and_the_report_agree_with_evaluate(user, panel, tmp_path, monkeypatch):
    expected = evaluate(user.project, user.project, min_score=0.5)
    assert panel.live.result.as_dict() == expected.as_dict()
    panel.tabs.setCurrentWidget(panel.images)
    assert panel.images.table.cells.table.rows == [["b.png", "0", "1", "1"], ["a.png", "1", "1", "1"]]
    panel.tabs.setCurrentWidget(panel.plots)
    user.settle()
    assert list(panel.plots.shown) == ["Precision against recall", "F1 against score", "IoU"]
    monkeypatch.setattr("PySide6.QtWidgets.QFileDialog.getSaveFileName", lambda *_: (str(tmp_path / "r"), ""))
    user.window.commands.run("compare-report")
    user.settle()
    assert f"<b>{expected.ap:.3f}</b>AP<" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("most_at_once", [0, 1000])
def test_polygons_are_rasterised_on_the_canvas_too(user, monkeypatch, most_at_once):
    monkeypatch.setattr("labelstudio_lite.gui.compare.live.MOST_AT_ONCE", most_at_once)
    label(user, a=Shapes.polygons(shapely.box(100, 100, 200, 200), "car"))
    add_run(user, "run", a=Shapes.polygons(shapely.box(100, 100, 150.4, 200), "car", score=0.9))
    panel = comparing(user)
    user.click((180, 150))
    assert (panel.overlay.values["iou"], panel.live.result.outcome.matches.iou) == ("0.500", np.array([0.5]))
    pick(panel.controls.protocol, "voc")
    assert comparing(user).overlay.values["iou"] == "0.504"


def test_imported_predictions_open_the_comparison_and_removing_them_ends_it(user, tmp_path):
    label(user, a=Shapes.boxes([FOUND], "car"))
    row = {"image_id": "a", "category_id": 1, "bbox": [100, 100, 100, 100], "score": 0.9}
    (tmp_path / "results.json").write_text(json.dumps([row]))
    sources.import_labels(user.project, tmp_path / "results.json")
    panel = user.window.panels["Compare"]
    assert panel.isVisible()
    assert comparing(user).live.result.ap == 1
    user.keys("Ctrl+Z")
    assert (panel.live.active, user.canvas.stylist, list(user.session.desk.shown)) == (False, None, [LABELS])


def test_imported_files_are_scored_as_the_command_scores_them(user, tmp_path):
    (tmp_path / "labelTxt").mkdir()
    (tmp_path / "labelTxt/a.txt").write_text("100 100 200 110 190 150 90 140 car 0\n")
    results = tmp_path / "Task1_car.txt"
    results.write_text("a 0.3 100 100 200 110 190 160 90 150\na 0.1 400 100 500 110 490 160 390 150\n")
    expected = evaluate(tmp_path / "labelTxt", results)
    for source in (tmp_path / "labelTxt", results):
        sources.import_labels(user.project, source)
    for result in (
        comparing(user).live.result,
        evaluate(user.project, user.project),
        evaluate(*[user.project.folder] * 2),
    ):
        assert (result.protocol, result.ap, result.min_score) == ("dota", expected.ap, 0.3)


def test_a_miss_is_shown_with_its_weak_prediction_and_not_with_a_neighbours_match(user):
    beside = [210, 100, 290, 200]
    label(user, a=Shapes.boxes([FOUND, beside, STRAY], "car"))
    add_run(user, "run", a=Shapes.boxes([FOUND, STRAY], "car", score=[0.9, 0.2]))
    overlay = comparing(user).overlay
    user.click((250, 150))
    assert (overlay.focus.title, overlay.focus.partner) == ("Missed", None)
    user.click((550, 450))
    assert (overlay.focus.title, overlay.focus.score, overlay.values["iou"]) == ("Missed: low score", 0.2, "1.000")
