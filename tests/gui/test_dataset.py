import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest

from labelstudio_lite import formats
from labelstudio_lite.gui.dataset.export_dialog import AccountDialog, ExportDialog
from labelstudio_lite.gui.dataset.import_dialog import ImportDialog

CAR = "10 10 90 10 90 50 10 50 car 0\n"


@pytest.fixture
def labels(tmp_path):
    def write(text=CAR, folder="labelTxt"):
        (tmp_path / "given" / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / "given" / folder / "a.txt").write_text(text)
        return tmp_path / "given"

    return write


def shown(user, kind):
    user.settle()
    (dialog,) = (dialog for dialog in user.window.findChildren(kind) if dialog.isVisible())
    return dialog


def drop(user, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(400, 300), Qt.DropAction.CopyAction, data, *buttons))
    user.qtbot.wait(20)
    user.settle()
    return next(filter(ImportDialog.isVisible, user.window.findChildren(ImportDialog)), None)


def confirm(user, dialog):
    user.settle()
    user.push(dialog.confirm)
    user.settle()
    user.window.activateWindow()
    user.qtbot.waitUntil(user.window.isActiveWindow)
    user.canvas.setFocus()


def draw(user):
    user.keys("R")
    user.drag((200, 200), (300, 260))
    return user.shapes().label[0]


@pytest.mark.parametrize("replace", [False, True])
def test_a_dropped_import_is_previewed_and_can_be_undone(replace, user, labels):
    mine = draw(user)
    dialog = drop(user, labels())
    dialog.replace.setChecked(replace)
    user.settle()
    preview = dialog.preview.toPlainText()
    assert "1 object on 1 image" in preview
    assert "New classes: car" in preview
    assert ("in place of 1" in preview) == replace
    assert user.shapes().label.tolist() == [mine]
    confirm(user, dialog)
    assert user.shapes().label.tolist() == [mine] * (not replace) + ["car"]
    user.keys("Ctrl+Z")
    assert user.shapes().label.tolist() == user.project.class_names == [mine]


def test_a_drop_that_only_makes_a_layer_asks_nothing(user, labels):
    assert drop(user, labels("0 0.5 0.5 0.1 0.1 0.9", "run/labels") / "run/labels") is None
    assert (user.project.latest_run.name, len(user.shapes(user.project.latest_run.id))) == ("run", 1)


def test_files_dropped_together_make_one_layer(user, tmp_path):
    (run := tmp_path / "run").mkdir()
    for name in ("car", "bus", "van"):
        (run / f"Task1_{name}.txt").write_text("a 0.9 10 10 90 10 90 50 10 50")
    assert drop(user, run / "Task1_car.txt", run / "Task1_bus.txt") is None
    assert [layer.name for layer in user.project.layers.values()] == ["Labels", "run"]
    assert sorted(user.shapes(user.project.latest_run.id).label) == ["bus", "car"]


def test_labels_dropped_on_the_compare_tab_stay_apart_from_the_persons(user, labels):
    user.session.panel_requested.emit("Compare")
    user.settle()
    assert drop(user, labels() / "labelTxt") is None
    assert [layer.name for layer in user.project.layers.values()] == ["Labels", "labelTxt"]
    assert len(user.shapes()) == 0


def test_the_person_chooses_among_several_label_sets(user, labels):
    labels()
    dialog = drop(user, labels("0 0.5 0.5 0.1 0.1 0.9", "labels"))
    assert (dialog.label_set.count(), dialog.confirm.isEnabled()) == (2, False)
    QTest.keyClick(dialog.label_set, Qt.Key.Key_Down)
    confirm(user, dialog)
    assert len(user.shapes()) == 0
    assert user.shapes(user.project.latest_run.id).bounds.tolist() == [pytest.approx([360, 270, 440, 330])]


def test_a_bad_row_is_named_and_skipped_on_request(user, labels):
    user.keys("Ctrl+I")
    dialog = shown(user, ImportDialog)
    QTest.keyClicks(dialog.source, str(labels(CAR + "1 2 3")))
    QTest.keyClick(dialog.source, Qt.Key.Key_Return)
    user.settle()
    assert "a.txt, line 2" in dialog.preview.toPlainText()
    assert not dialog.confirm.isEnabled()
    dialog.skip_bad.click()
    confirm(user, dialog)
    assert len(user.shapes()) == 1


def test_export_with_tiles_ends_with_an_account(user, tmp_path):
    draw(user)
    user.keys("Ctrl+E")
    dialog = shown(user, ExportDialog)
    assert dialog.format.currentData() == "yolo"
    dialog.format.setCurrentIndex(dialog.format.findData("dota"))
    dialog.tiled.click()
    dialog.tile.setValue(512)
    dialog.overlap.setValue(0)
    user.push(dialog.confirm)
    assert "box to rotated box" in shown(user, AccountDialog).text.toPlainText()
    assert [image.size for image in formats.read(tmp_path / "飛行 1-dota").images] == [(512, 512)] * 4


def test_export_asks_before_it_replaces_a_strangers_file(user, tmp_path):
    draw(user)
    (tmp_path / "飛行 1-yolo").mkdir()
    (mine := tmp_path / "飛行 1-yolo" / "data.yaml").write_text("mine")
    user.keys("Ctrl+E")
    confirm(user, shown(user, ExportDialog))
    assert "would replace data.yaml" in user.warning
    assert mine.read_text() == "mine"


def test_the_panel_leads_to_a_mistake_and_follows_its_correction(user, labels):
    confirm(user, drop(user, labels(CAR * 2)))
    user.keys("D")
    user.session.panel_requested.emit("Dataset")
    user.settle()
    panel = user.window.panels["Dataset"]
    assert (panel.classes.counts, panel.sizes.counts["32–64"], panel.mistakes.count()) == ({"car": 2}, 2, 1)
    assert not panel.grab().isNull()
    place = panel.mistakes.visualItemRect(panel.mistakes.item(0)).center()
    QTest.mouseClick(panel.mistakes.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert (user.session.image, len(user.session.desk.selected)) == ("a.png", 1)
    user.keys("Del")
    user.qtbot.waitUntil(lambda: panel.classes.counts == {"car": 1})
    assert panel.mistakes.count() == 0
