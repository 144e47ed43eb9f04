import pytest
from PySide6.QtGui import QGuiApplication

import labelstudio_lite as lsl
from labelstudio_lite.gui.dataset.export_dialog import ExportDialog
from labelstudio_lite.gui.dataset.import_dialog import ImportDialog
from tests.rasters import drone_photo, geotiff


def opened(start, path):
    user = start().open(path)
    user.qtbot.waitUntil(lambda: "px" in user.window.panels["Label"].facts.text.text())
    user.settle()
    return user


def draw_box(user, start, end):
    user.keys("R")
    user.drag(start, end)
    user.settle()


def test_a_georeference_gives_coordinates_a_scale_and_metres(start, tmp_path):
    user = opened(start, geotiff(tmp_path / "site/a.tif"))
    status, panel = user.window.status, user.window.panels["Label"]
    assert panel.facts.text.text() == "400 × 300 px · 10 cm/px\nWGS 84 / UTM zone 17N"
    text, length = status.scale_bar.bar(user.canvas.view)
    assert float(text.removesuffix(" m")) == pytest.approx(length / user.canvas.view.scale / 10, rel=1e-3)
    draw_box(user, (10, 10), (50, 30))
    assert panel.inspector.metres.text == "4.00 m × 2.00 m · 8.00 m²"
    draw_box(user, (100, 100), (120, 120))
    user.move((200, 150))
    user.keys("Ctrl+A", "Ctrl+Shift+C")
    user.settle()
    assert panel.inspector.metres.text == "12.01 m² in all"
    assert status.on_ground.text == "29.6921609° N, 81.9900106° W"
    assert QGuiApplication.clipboard().text() == "29.6921609, -81.9900106"


def test_photos_have_metres_only_as_an_estimate(start, tmp_path):
    (folder := tmp_path / "flight").mkdir()
    drone_photo(folder / "a.jpg")
    drone_photo(folder / "b.jpg", pitch="-40")
    user = opened(start, folder)
    status, panel = user.window.status, user.window.panels["Label"]
    draw_box(user, (10, 10), (50, 30))
    assert panel.inspector.metres.text.startswith("≈ 14.42 m × 7.21 m")
    assert status.scale_bar.bar(user.canvas.view)[0].startswith("≈ ")
    assert "GPS 34.600000° S, 58.375000° W\n100.0 m above take-off" in panel.facts.text.text()
    user.keys("D")
    user.qtbot.waitUntil(lambda: "40° below the horizon\nNo metres" in panel.facts.text.text())
    assert not panel.inspector.metres.isVisible() and not status.on_ground.isVisible()
    assert status.scale_bar.bar(user.canvas.view) is None


def test_dota_states_its_resolution(start, folder):
    (folder / "a.txt").write_text("imagesource:GoogleEarth\ngsd:0.25\n1 1 9 1 9 9 1 9 car 0\n")
    assert opened(start, folder).window.panels["Label"].facts.text.text() == "800 × 600 px · 25 cm/px"


def test_labels_go_to_a_gis_and_back(start, tmp_path):
    user = opened(start, geotiff(tmp_path / "site/a.tif"))
    draw_box(user, (10, 10), (50, 30))
    drawn = user.shapes().corners
    user.keys("Ctrl+E")
    dialog = user.window.findChild(ExportDialog)
    dialog.format.setCurrentIndex(dialog.format.findData("geojson"))
    user.push(dialog.confirm)
    user.settle()
    assert lsl.info(tmp_path / "site.geojson").objects == 1
    user.project.undo()
    user.window.files.drop(tmp_path / "site.geojson")
    user.qtbot.waitUntil(lambda: any(d.confirm.isEnabled() for d in user.window.findChildren(ImportDialog)))
    user.push(user.window.findChild(ImportDialog).confirm)
    user.settle()
    assert user.shapes().corners == pytest.approx(drawn, abs=0.01)
